package replicating_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace/millrace/io/replicating"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

func ExampleRead() {
	p := sdk.NewPipeline()
	table := sdk.NewSliceSource([]sdk.KV[string, string]{{Key: "fr", Value: "France"}, {Key: "no", Value: "Norway"}})
	countries := sdk.FromPairs(replicating.Read(p, table))
	cities := sdk.MapToPairs(sdk.Create(p, "fr:Lyon", "no:Bergen"), func(s string) (string, string) { return s[:2], s[3:] })
	joined := sdk.Collect(sdk.Join(cities, countries).Values())

	result, err := p.Run(context.Background(), direct.New())
	if err != nil {
		log.Fatal(err)
	}
	for match, err := range joined.All(result) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(match.Left, "is in", match.Right)
	}
	// Unordered output:
	// Lyon is in France
	// Bergen is in Norway
}
