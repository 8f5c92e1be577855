package approx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms/approx"
)

func ExampleCountDistinct() {
	p := sdk.NewPipeline()
	visitors := sdk.Collect(approx.CountDistinct(sdk.Create(p, "10.0.0.1", "10.0.0.2", "10.0.0.1"), 0.01))
	result, err := p.Run(context.Background(), direct.New())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(visitors.One(result))
	// Output: 2 <nil>
}

// The median and the greatest latency, to a tenth of a percent.
func ExampleQuantiles() {
	p := sdk.NewPipeline()
	quantiles := sdk.Collect(approx.Quantiles(sdk.Create(p, 12, 15, 20, 31, 950), []float64{0.5, 1}, 0.001))
	result, err := p.Run(context.Background(), direct.New())
	if err != nil {
		log.Fatal(err)
	}
	millis, err := quantiles.One(result)
	fmt.Printf("%.0f %v\n", millis, err)
	// Output: [20 950] <nil>
}
