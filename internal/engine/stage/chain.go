package stage

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
)

// chain is the part of a task that belongs to one stage.
type chain struct {
	*Task
	run    *Run
	info   graph.Task
	output *Output
	meter  *Meter
	// subpartition is the one being processed, or -1 if the stage's rows are not so
	// divided, as an inlined join's never are.
	subpartition int
}

func (t *Task) newChain(r *Run) *chain {
	c := &chain{Task: t, run: r, info: t.NewInfo(t.Index, r.Tasks), subpartition: -1}
	if r.Meters != nil {
		c.meter = &r.Meters[t.Index]
	}
	if t.Index == 0 {
		t.Stopwatch.Of(r.Head).In += r.Stored
	}
	c.output = &Output{Of: r, Metrics: c.info.Metrics, Partitions: make([]*exchange.Partition, len(r.Outputs))}
	t.Outputs = append(t.Outputs, c.output)
	t.closes = append(t.closes, func() error { c.output.Report.Skipped = c.info.Skipped; return nil })
	return c
}

// count notes rows that the chain has read.
func (c *chain) count(rows int64) {
	if c.output.Report.Rows += rows; c.meter != nil {
		c.meter.Rows.Store(c.output.Report.Rows)
	}
}

func (c *chain) env() operator.Env {
	return operator.Env{Task: &c.info, Store: c.Store, Memory: c.Memory, ChunkBytes: c.LaneBytes, Skip: c.Bits, FirstLook: c.FirstLook}
}

// instance returns what a step's operator is made from, apart from its outputs.
func (c *chain) instance(n *graph.Node) operator.Instance {
	in := operator.Instance{Env: c.env(), Formats: c.Plan.Formats[n.ID], Node: n, Chained: true, Views: c.run.Views[n.ID]}
	if c.run.Loop != 0 {
		in.Rounds = c.Rounds
	}
	if n == c.run.Head {
		in.Tables = c.run.Tables
	}
	return in
}

// from builds all that a port feeds in this task, and returns the way in.
func (c *chain) from(port graph.Port) (graph.Receiver, error) {
	var all []graph.Receiver
	for _, n := range c.Plan.Chained[port] {
		in, err := c.into(n, plan.MainInput(c.Plan.Graph, n))
		if err != nil {
			return nil, err
		}
		if e := c.Plan.Fused[n.ID]; e != nil {
			in = c.countSaved(e, in)
		}
		all = append(all, c.sifted(port, n, c.labelled(n, true, in)))
	}
	for _, result := range c.Plan.Written[port] {
		var in graph.Receiver
		if join := c.Inlined[result]; join != nil {
			probe, err := c.newChain(join).inline(result.Readers[0])
			if err != nil {
				return nil, err
			}
			in = c.labelled(join.Head, true, probe)
		} else {
			// An exchange is charged to the step that needs it.
			e, to := result.Readers[0], result.For
			if e.Role == plan.Main {
				to = e.To
			}
			in = c.labelled(to, countedByWriter(e), c.write(result))
		}
		if e := result.Readers[0]; len(result.Readers) == 1 && e.Role == plan.Main {
			in = c.sifted(port, e.To, in)
		}
		all = append(all, in)
	}
	return c.giving(c.Plan.Graph.Nodes[port.Node], all...), nil
}

func guarded(n *graph.Node, in graph.Receiver) graph.Receiver {
	return func(b graph.Batch) error { return n.Guard(func() error { return in(b) }) }
}

// into builds a step that takes a stream of rows as one of its inputs, and all after it.
func (c *chain) into(n *graph.Node, input int) (graph.Receiver, error) {
	if c.Plan.Specs[n.ID].New == nil {
		return c.from(graph.Port{Node: n.ID})
	}
	in := c.instance(n)
	if c.Plan.Specs[n.ID].Buffers && c.run.Buffers > 1 {
		if in.Memory /= c.run.Buffers; in.Memory < leastBuffer {
			return c.postpone(n), nil
		}
	}
	op, err := c.build(in)
	if err != nil {
		return nil, err
	}
	if c.Plan.Specs[n.ID].Holds {
		c.advances = append(c.advances, c.labelledStep(n, op.Advance))
	}
	f := in.Inputs[input]
	return func(b graph.Batch) error { return n.Guard(func() error { return op.Process(input, f, b) }) }, nil
}

// build makes a step's operator, and all after it.
func (c *chain) build(in operator.Instance) (_ operator.Operator, err error) {
	n := in.Node
	in.Emit = make([]graph.Receiver, len(n.Outputs))
	for i := range in.Emit {
		if in.Emit[i], err = c.from(graph.Port{Node: n.ID, Output: i}); err != nil {
			return nil, err
		}
	}
	if in.Returns != nil {
		in.Return = c.returning(n, in.Returns)
	}
	if len(n.Inputs) > 1 {
		in.Replica = func(input int, out graph.Receiver) error {
			if c.Index == 0 {
				c.run.Report.Join = &graph.JoinReport{Method: "replicated", Build: SideNames[input]}
			}
			return c.replicate(c.Plan.Graph.Nodes[n.Inputs[input].From.Node], c.labelled(n, c.Index == 0, out))
		}
	}
	op, err := c.start(in)
	if err == nil {
		c.finishes = append(c.finishes, c.labelledStep(n, op.Finish))
	}
	return op, err
}

func (c *chain) start(in operator.Instance) (op operator.Operator, err error) {
	err = in.Node.Guard(func() (err error) { op, err = c.Plan.Specs[in.Node.ID].New(in); return err })
	if op != nil {
		c.closes = append(c.closes, func() error { return in.Node.Guard(op.Close) })
	}
	return op, err
}

// countSaved measures the rows that an edge did not have to exchange.
func (c *chain) countSaved(e *plan.Edge, in graph.Receiver) graph.Receiver {
	var saved Volume
	f := c.Plan.Format(e.From)
	c.finishes = append(c.finishes, func() error { c.output.move(e, saved); return nil })
	return func(b graph.Batch) error {
		saved.Saved += int64(f.Size(b))
		return in(b)
	}
}

// inline builds the chain of a join that probes its shared table in another stage's task.
func (c *chain) inline(probe *plan.Edge) (graph.Receiver, error) {
	in, err := c.into(c.run.Head, probe.Index)
	return c.countSaved(probe, func(b graph.Batch) error {
		c.count(int64(b.Len()))
		return in(b)
	}), err
}

// sifted puts the sieves of an entrance before its receiver, the latest first.
func (c *chain) sifted(from graph.Port, to *graph.Node, in graph.Receiver) graph.Receiver {
	for _, s := range c.Sieves {
		if whole, here := s.Entrances[plan.Entrance{From: from, To: to.ID}]; here {
			sifter := s.NewSifter(c.env(), c.Plan.Format(from), whole, in)
			c.finishes = append(c.finishes, sifter.Finish)
			in = c.labelled(s.Join, false, guarded(s.Join, sifter.Add))
		}
	}
	return in
}
