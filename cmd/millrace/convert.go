package main

import (
	"context"
	"flag"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/anytable"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

func convertCommand(flags *flag.FlagSet) action {
	out := anytable.AddOutput(flags)
	return func(ctx context.Context, t *tableCommand) ([]byte, error) {
		if err := out.FollowName(); err != nil {
			return nil, err
		}
		_, err := t.run(ctx, func(records sdk.Collection[arrow.Record]) error {
			if n := build.Unwrap(records).Node; n != nil {
				n.Exec.Source = inOrder{n.Exec.Source}
			}
			return out.Write(records)
		})
		return nil, err
	}
}

// inOrder gives each task a run of neighbouring splits, so that the shards keep the order of the rows.
type inOrder struct{ graph.Source }

func (inOrder) Assign(splits graph.Vector, tasks int) ([][]int, error) {
	assigned := make([][]int, tasks)
	for i := range splits.Len() {
		task := i * tasks / splits.Len()
		assigned[task] = append(assigned[task], i)
	}
	return assigned, nil
}
