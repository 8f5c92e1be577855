package stage

import (
	"context"
	"runtime/pprof"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/plan"
)

// Labels holds the profiler labels of the caller, and by node ID those of each step.
// They are made once, so that switching is a lookup and a store.
type Labels struct {
	caller context.Context
	steps  []context.Context
}

// NewLabels returns those of a plan.
func NewLabels(ctx context.Context, p *plan.Plan) *Labels {
	l := &Labels{ctx, slices.Repeat([]context.Context{ctx}, len(p.Graph.Nodes))}
	for _, s := range p.Stages {
		stage := strconv.Itoa(s.ID)
		for _, n := range s.Nodes {
			l.steps[n.ID] = pprof.WithLabels(ctx, pprof.Labels("stage", stage, "step", n.Label()))
		}
	}
	return l
}

// enter charges a step, or none, with what the task does next, and labels its goroutine so. It
// returns the step that it had.
func (t *Task) enter(step *meter.Count) (before *meter.Count) {
	switch {
	case t.Labels == nil:
	case step == nil:
		pprof.SetGoroutineLabels(t.Labels.caller)
	default:
		pprof.SetGoroutineLabels(t.Labels.steps[step.Step])
	}
	return t.Stopwatch.Switch(step)
}

// labelled charges what a receiver does to a step, if one is given. Counts says that it takes the step's input.
func (t *Task) labelled(n *graph.Node, counts bool, in graph.Receiver) graph.Receiver {
	if n == nil {
		return in
	}
	step := t.Stopwatch.Of(n)
	counted := int64(0)
	if counts {
		counted = 1
	}
	return func(b graph.Batch) error {
		before, rows := t.enter(step), counted*int64(b.Len())
		// The batch counts as cut short until it is through.
		step.In, step.Cut = step.In+rows, step.Cut+rows
		err := in(b)
		if err == nil {
			step.Cut -= rows
		}
		if !before.Through(t.Plan.Graph) {
			t.enter(before)
		}
		return err
	}
}

// labelledStep guards some work, and charges it to its step.
func (t *Task) labelledStep(n *graph.Node, f func() error) func() error {
	step := t.Stopwatch.Of(n)
	return func() error {
		defer t.enter(t.enter(step))
		return n.Guard(f)
	}
}

// giving counts what a step passes to some receivers.
func (t *Task) giving(n *graph.Node, all ...graph.Receiver) graph.Receiver {
	step := t.Stopwatch.Of(n)
	return func(b graph.Batch) error {
		step.Out += int64(b.Len())
		for _, in := range all {
			if err := in(b); err != nil {
				return err
			}
		}
		return nil
	}
}

// countedByWriter reports whether an edge's rows count as its step's input as they are
// written. Those of any other edge are stored as they are, and count when the step's stage starts.
func countedByWriter(e *plan.Edge) bool {
	return e.Role == plan.Main && e.Result != nil && (e.Type.IsPipelined() || e.Result.For != nil)
}
