package adaptive_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms"
)

func ExampleNew() {
	p := sdk.NewPipeline()
	sum := sdk.Collect(transforms.Sum(sdk.Create[int64](p, 1, 2, 3)))
	result, err := p.Run(context.Background(), adaptive.New(adaptive.Memory(256<<20), adaptive.Attempts(3)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sum.One(result))
	// Output: 6 <nil>
}

func ExampleRunner_Explain() {
	p := sdk.NewPipeline()
	transforms.Count(sdk.Create[int64](p, 1, 1, 2))
	g, err := p.Graph()
	if err != nil {
		log.Fatal(err)
	}
	plan, err := adaptive.New().Explain(g)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output:
	// stage 1: ["Create (example_test.go:26)" "Count/AsKeys (example_test.go:26)"]
	// stage 2: ["Count/Combine (example_test.go:26)"]
	//   "Count/AsKeys (example_test.go:26)" -> "Count/Combine (example_test.go:26)": hash, BLOCKING
}
