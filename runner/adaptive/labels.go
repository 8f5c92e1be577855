package adaptive

import (
	"context"
	"runtime/pprof"
	"strconv"

	"github.com/millrace/millrace/core/graph"
)

// labels holds the profiler labels of the caller, and by node ID those of each step.
// They are made once, so that switching is a lookup and a store.
type labels struct {
	caller context.Context
	steps  []context.Context
}

func (r *run) makeLabels(ctx context.Context) {
	r.labels = labels{ctx, make([]context.Context, len(r.g.Nodes))}
	for _, s := range r.plan.Stages {
		stage := strconv.Itoa(s.ID)
		for _, n := range s.Nodes {
			r.labels.steps[n.ID] = pprof.WithLabels(ctx, pprof.Labels("stage", stage, "step", n.Path()))
		}
	}
}

// enter labels the task's goroutine with a step, or with none, and returns the step that it had.
func (t *try) enter(n *graph.Node) (before *graph.Node) {
	ctx := t.labels.caller
	if n != nil && t.labels.steps[n.ID] != nil {
		ctx = t.labels.steps[n.ID]
	}
	pprof.SetGoroutineLabels(ctx)
	before, t.step = t.step, n
	return before
}

// labelled charges what a receiver does to a step, if one is given.
func (t *try) labelled(n *graph.Node, in graph.Receiver) graph.Receiver {
	if n == nil {
		return in
	}
	return func(b graph.Batch) error {
		before := t.enter(n)
		err := in(b)
		t.enter(before)
		return err
	}
}

// labelledStep is guardedStep for work that is worth charging to its step.
func (t *try) labelledStep(n *graph.Node, f func() error) func() error {
	return func() error {
		defer t.enter(t.enter(n))
		return n.Guard(f)
	}
}
