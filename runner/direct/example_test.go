package direct_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

// A step that sorts its input in place would race with other readers on a parallel runner.
func ExampleNew() {
	p := sdk.NewPipeline()
	sdk.Map(sdk.Create(p, []int{3, 1, 2}), func(list []int) int {
		slices.Sort(list)
		return list[len(list)/2]
	}).Named("Median")
	_, err := p.Run(context.Background(), direct.New(direct.Seed(7)))
	if failed, ok := errors.AsType[*graph.StepError](err); ok {
		fmt.Printf("%s: %v\n", failed.Step, failed.Err)
	}
	// Output: Median: the function mutated its input, of type []int: change a copy instead
}
