package eventtime

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
)

// Chain is the steps of one task of a [Stage].
type Chain []*Link

// Link is a node in a task.
type Link struct {
	Node *graph.Node
	Step Step // nil in a feed
	// Marks has the watermarks that its input and each side input have reached, and Out is that of its outputs.
	Marks []graph.Time
	Out   Mark
	// Readers has the receivers of each output.
	Readers [][]Receiver

	parent  *Link
	outputs []Receiver

	graph     *graph.Graph
	stopwatch *meter.Stopwatch
	count     *meter.Count
	// inputs is how many of its inputs bring rows to count. Side inputs and partial results do not.
	inputs int
}

// NewChain makes the steps. The finder is that of a head which gains splits. Close it also after an error.
func NewChain(env Env, s *Stage, finder *Finder) (c Chain, _ error) {
	stopwatch := new(meter.Stopwatch)
	for i, n := range s.Nodes {
		l := &Link{Node: n, Marks: slices.Repeat([]graph.Time{graph.MinTime}, 1+len(n.Sides)), Out: Start(), Readers: make([][]Receiver, len(n.Outputs))}
		if l.graph, l.stopwatch, l.count = env.Graph, stopwatch, stopwatch.Of(n); !Tabular(env.Graph, n) {
			l.inputs = max(len(n.Inputs), 1)
		}
		for output := range n.Outputs {
			l.outputs = append(l.outputs, l.Emit(output))
		}
		if i > 0 {
			from := n.Inputs[0].From
			l.parent = c.Of(from.Node)
			l.parent.Readers[from.Output] = append(l.parent.Readers[from.Output], func(b Batch) error { return l.Process(0, b) })
		}
		c = append(c, l)
		err := n.Guard(func() (err error) {
			if n.Kind == graph.KindStream {
				source := NewSource(env, n, finder, l.outputs[0])
				l.Step, source.stopwatch = source, stopwatch
			} else if !s.Feed {
				l.Step, err = New(env, n, l.outputs)
			}
			return err
		})
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

// Of returns the link of a node, by its ID, or nil.
func (c Chain) Of(node int) *Link {
	if i := slices.IndexFunc(c, func(l *Link) bool { return l.Node.ID == node }); i >= 0 {
		return c[i]
	}
	return nil
}

// Stopwatch returns that of all its steps.
func (c Chain) Stopwatch() *meter.Stopwatch { return c[0].stopwatch }

// Source returns the head, if it is a stream.
func (c Chain) Source() *Source {
	s, _ := c[0].Step.(*Source)
	return s
}

// Emit returns what gives a batch to all the readers of an output.
func (l *Link) Emit(output int) Receiver {
	return func(b Batch) error {
		l.count.Out += int64(len(b.Stamps))
		for _, read := range l.Readers[output] {
			if err := read(b); err != nil {
				return err
			}
		}
		return nil
	}
}

// Process takes elements or notes.
func (l *Link) Process(input int, b Batch) error {
	before, rows := l.stopwatch.Switch(l.count), int64(0)
	if input < l.inputs {
		rows = int64(len(b.Stamps))
	}
	l.count.In += rows
	err := l.Node.Guard(func() error { return Deliver(l.Step, input, b, l.outputs) })
	if err != nil {
		l.count.Cut += rows
	}
	if rows == 0 || !before.Through(l.graph) {
		l.stopwatch.Switch(before)
	}
	return err
}

// Each calls f for each step, inside its guard.
func (c Chain) Each(f func(*Link) error) error {
	for _, l := range c {
		if l.Step == nil {
			continue
		}
		// This is called after every batch, so the clock is read only for steps that may have work.
		timed := l.Node.Groups() || l.Node.Kind == graph.KindState || l.Node.Kind == graph.KindSink || len(l.Node.Sides) > 0
		var before *meter.Count
		if timed {
			before = l.stopwatch.Switch(l.count)
		}
		err := l.Node.Guard(func() error { return f(l) })
		if timed {
			l.stopwatch.Switch(before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Advance passes the watermark of the inputs, those of each side input's producers, and the clock
// down the chain. It returns the processing time at which it next has work.
func (c Chain) Advance(in Mark, sides [][]Mark) (wake graph.Time, _ error) {
	for i, marks := range sides {
		c[0].Marks[1+i] = max(c[0].Marks[1+i], Least(marks).Time)
	}
	wake = graph.Never
	err := c.Each(func(l *Link) (err error) {
		own := in
		if l.parent != nil {
			own = l.parent.Out
		}
		l.Marks[0] = max(l.Marks[0], own.Time)
		l.Out, err = l.Step.Advance(Mark{l.Marks[0], own.Idle}, l.Marks[1:])
		wake = min(wake, l.Step.Wake())
		return err
	})
	return wake, err
}

// Close closes all the steps.
func (c Chain) Close() (err error) {
	for _, l := range c {
		if l.Step != nil {
			err = errors.Join(err, l.Node.Guard(l.Step.Close))
		}
	}
	return err
}
