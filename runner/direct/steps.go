package direct

import (
	"errors"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

func (r *run) source(n *graph.Node, tasks int) error {
	splits := r.session.Sources[n.ID].Splits
	assigned, err := n.Exec.Source.Assign(splits, tasks)
	if err != nil {
		return err
	}
	if assigned == nil {
		assigned = make([][]int, tasks)
		for i, split := range r.rand.Perm(splits.Len()) {
			for t := range tasks {
				if n.Replicated || t == i%tasks {
					assigned[t] = append(assigned[t], split)
				}
			}
		}
	}
	// Splits travel to their tasks as any data does.
	schema := graph.Schema{Value: n.Exec.Source.SplitType()}
	shipped := schema.New()
	if err := recode(schema, shipped, graph.Batch{Values: splits}); err != nil {
		return err
	}
	out := r.output(n, 0, tasks)
	for t, list := range assigned {
		if err := r.read(n, r.task(t, tasks), shipped.Values, list, out); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) read(n *graph.Node, task *graph.Task, splits graph.Vector, list []int, out *collection) (err error) {
	reader, err := n.Exec.Source.Open(task)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	var w watch
	for _, split := range list {
		if err := reader.Read(splits, split, w.receiver(out, task.Index)); err != nil {
			return err
		}
	}
	return w.check()
}

// forwarded returns a node's input, redistributed only if the node has a task count of its own.
func (r *run) forwarded(n *graph.Node, i int) (*collection, error) {
	in, tasks := r.input(n, i), r.g.Parallelism(n)
	if n.AllRound {
		tasks = r.loop.instances(n, tasks, len(in.parts))
	}
	if tasks == 0 || tasks == len(in.parts) || r.g.Replicated(n.Inputs[i].From) {
		return in, nil
	}
	if in.sorted {
		return cut(in.schema, in.whole(), tasks), nil
	}
	out := newCollection(in.schema, tasks)
	return out, r.route(n, in, out, partitioning.Rebalance)
}

// cut divides sorted elements among tasks.
func cut(schema graph.Schema, all graph.Batch, tasks int) *collection {
	out := newCollection(schema, tasks)
	out.sorted = true
	for t, part := range out.parts {
		part.Append(all, t*all.Len()/tasks, (t+1)*all.Len()/tasks)
	}
	return out
}

// route appends each element of in to the part of out that the partitioner selects.
func (r *run) route(n *graph.Node, in, out *collection, p partitioning.Partitioner) error {
	for t, part := range in.parts {
		rows := partitioning.Rows{Task: t, Place: func(row int) int { return n.Exec.Place(part.Values, row) }}
		channels := make([]int32, part.Len())
		err := unchanged(in.schema, part, "its input", func() (err error) {
			if p.Wrapped() == partitioning.Hash {
				if rows.Hashes, err = in.schema.Key.Hash(part.Keys); err != nil {
					return err
				}
			}
			return p.Wrapped().Select(channels, rows, len(out.parts))
		})
		if err != nil {
			return err
		}
		for row, channel := range channels {
			if channel != partitioning.All {
				out.parts[channel].Append(part, row, row+1)
				continue
			}
			for _, to := range out.parts {
				to.Append(part, row, row+1)
			}
		}
	}
	return nil
}

func (r *run) move(n *graph.Node) error {
	out := r.output(n, 0, r.tasks(n))
	for i, in := range n.Inputs {
		if err := r.route(n, r.input(n, i), out, in.Partitioner); err != nil {
			return err
		}
	}
	if in := r.input(n, 0); in.sorted && n.Inputs[0].Partitioner == partitioning.Global {
		out.sorted = true
	}
	return nil
}

func (r *run) transform(n *graph.Node) error {
	in, err := r.forwarded(n, 0)
	if err != nil {
		return err
	}
	for i := range n.Outputs {
		r.output(n, i, len(in.parts)).sorted = in.sorted
	}
	for t := range in.parts {
		if err := r.operate(n, in, t); err != nil {
			return err
		}
	}
	return nil
}

// operate runs one task of a transform.
func (r *run) operate(n *graph.Node, in *collection, t int) (err error) {
	var op graph.Operator
	if n.AllRound {
		op = r.loop.operator(n, t)
	} else {
		op = n.Exec.Transform()
		defer func() { err = errors.Join(err, op.Close()) }()
	}
	var w watch
	views := make([]graph.View, len(n.Sides))
	for i, side := range n.Sides {
		c := r.data[side.From]
		all, whole := c.schema.New(), c.whole()
		all.Gather(whole, r.order(c, whole))
		if err := w.add(c.schema, all, "a side input"); err != nil {
			return err
		}
		if views[i], err = side.View(all); err != nil {
			return err
		}
		// Sorting a list in place changes no element, but is a race between tasks.
		if before, err := contents(c.schema.Value, all.Values); err == nil {
			w = append(w, watched{c.schema.Value, all.Values, before, "a side input"})
		}
	}
	task := r.task(t, len(in.parts))
	outputs := make([]graph.Receiver, len(n.Outputs))
	for i, out := range n.Outputs {
		outputs[i] = w.receiver(r.data[graph.Port{Node: n.ID, Output: i}], t)
		if mutableSchema(out.Schema) {
			task.BatchRows = 1 // see each value before the function can change it
		}
	}
	if err := op.Start(task, views, outputs); err != nil {
		return err
	}
	// The outer watch catches a change made after the element's own batch.
	err = unchanged(in.schema, in.parts[t], "its input", func() error {
		if err := r.bundles(in, in.parts[t], op.Process); err != nil {
			return err
		}
		return op.Finish()
	})
	if err != nil {
		return err
	}
	return w.check()
}

func (r *run) sink(n *graph.Node) error {
	in, err := r.forwarded(n, 0)
	if err != nil {
		return err
	}
	schema := graph.Schema{Value: n.Exec.Sink.ReceiptType()}
	receipts, shipped := schema.New(), schema.New()
	for t, part := range in.parts {
		w, err := n.Exec.Sink.Open(r.task(t, len(in.parts)))
		if err != nil {
			return err
		}
		if err := n.Guard(func() error { return r.bundles(in, part, w.Write) }); err != nil {
			w.Discard()
			return err
		}
		if err := w.Close(receipts.Values); err != nil {
			return err
		}
	}
	r.receipts[n.ID] = shipped.Values
	return recode(schema, shipped, receipts)
}

func (r *run) collect(n *graph.Node) error {
	in := r.input(n, 0)
	for _, part := range in.parts {
		err := r.bundles(in, part, func(b graph.Batch) error {
			rec, err := in.schema.Encode(b)
			r.outcome.Collected[n.ID] = append(r.outcome.Collected[n.ID], rec)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
