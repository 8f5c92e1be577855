package adaptive_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

func ExampleObserve() {
	p := sdk.NewPipeline()
	sdk.Collect(sdk.Create(p, "a", "b", "c").Named("Letters"))
	_, err := p.Run(context.Background(), adaptive.New(adaptive.Observe(func(e adaptive.Event) {
		if e.Kind == adaptive.StageFinished {
			fmt.Println(e.Step, "read", e.Rows, "rows")
		}
	})))
	if err != nil {
		log.Fatal(err)
	}
	// Output: Letters read 3 rows
}
