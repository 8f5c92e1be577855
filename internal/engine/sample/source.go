// Package sample rewrites a graph to try it out: on the first rows of each source, and with nothing written.
package sample

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/stage"
)

// ErrEnough is what a receiver returns to [Read] when it wants no more.
var ErrEnough = errors.New("enough has been read")

// Read passes a planned source's splits to out in order, on the caller's goroutine.
func Read(ctx context.Context, n *graph.Node, splits graph.Vector, out func(split int, b graph.Batch) error) error {
	task := &graph.Task{Context: ctx, Stop: new(atomic.Bool), Parallelism: 1, Run: "sample", Attempt: "0", BatchRows: 1024}
	defer context.AfterFunc(ctx, func() { task.Stop.Store(true) })()
	split := 0
	all := func(yield func(int) bool) {
		for split < splits.Len() && yield(split) {
			split++
		}
	}
	if err := stage.ReadSplits(n, task, splits, all, func(b graph.Batch) error { return out(split, b) }, nil); !errors.Is(err, ErrEnough) {
		return err
	}
	return nil
}

// source gives the first rows of another. It reads them once as it plans, to find each split's
// share, so that every try of every task, in any process, gives the same.
type source struct {
	node *graph.Node
	rows int64
}

// share is an encoded split of the real source, and how many of its rows to give.
type share struct {
	Split []byte
	Rows  int64
}

func (s source) SplitType() *graph.Type {
	t, _ := graph.TypeOf[share]() // it can be encoded
	return t
}

func (s source) Plan(ctx context.Context, hint int) (graph.SourcePlan, error) {
	plan, err := s.node.Exec.Source.Plan(ctx, hint)
	if err != nil {
		return plan, err
	}
	shares, left := make([]share, plan.Splits.Len()), s.rows
	for i := range shares {
		if shares[i].Split, err = s.node.Exec.Source.SplitType().AppendValue(nil, plan.Splits, i); err != nil {
			return plan, err
		}
	}
	err = Read(ctx, s.node, plan.Splits, func(split int, b graph.Batch) error {
		rows := min(int64(b.Len()), left)
		if shares[split].Rows, left = shares[split].Rows+rows, left-rows; left == 0 {
			return ErrEnough
		}
		return nil
	})
	plan.BucketRows = slices.Clone(plan.BucketRows)
	for i := range plan.BucketRows {
		plan.BucketRows[i] = shares[i].Rows
	}
	plan.Splits, plan.Rows, plan.Bytes = &graph.Slice[share]{Rows: shares}, s.rows-left, 0
	return plan, err
}

// decode returns the real splits of some shares.
func (s source) decode(shares []share) (graph.Vector, error) {
	t := s.node.Exec.Source.SplitType()
	splits := t.New()
	for _, part := range shares {
		if _, err := t.ReadValue(splits, part.Split); err != nil {
			return nil, err
		}
	}
	return splits, nil
}

func (s source) Assign(shares graph.Vector, tasks int) ([][]int, error) {
	splits, err := s.decode(graph.Rows[share](shares))
	if err != nil {
		return nil, err
	}
	return s.node.Exec.Source.Assign(splits, tasks)
}

func (s source) Open(task *graph.Task) (graph.SourceReader, error) {
	r, err := s.node.Exec.Source.Open(task)
	return reader{r, s}, err
}

type reader struct {
	graph.SourceReader
	source source
}

func (r reader) Read(shares graph.Vector, i int, out graph.Receiver) error {
	own, part := graph.Rows[share](shares)[i:i+1], r.source.node.Outputs[0].New()
	left := own[0].Rows
	splits, err := r.source.decode(own)
	if err != nil || left == 0 {
		return err
	}
	err = r.SourceReader.Read(splits, 0, func(b graph.Batch) error {
		part.View(b, 0, int(min(int64(b.Len()), left)))
		if err := out(part); err != nil {
			return err
		} else if left -= int64(part.Len()); left == 0 {
			return ErrEnough
		}
		return nil
	})
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}
