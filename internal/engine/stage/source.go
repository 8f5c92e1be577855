package stage

import (
	"iter"
	"slices"

	"github.com/millrace/millrace/core/graph"
)

func (c *chain) runSource() error {
	r, head := c.run, c.run.Head
	out, err := c.from(graph.Port{Node: head.ID})
	if err != nil {
		return err
	}
	all := c.Sources[head.ID].Splits
	if r.Splits != nil {
		c.Claimed = r.Splits[c.Index]
	}
	splits := func(yield func(int) bool) {
		for i := 0; ; i++ {
			if i == len(c.Claimed) {
				next := int(r.nextSplit.Add(1)) - 1
				if r.Splits != nil || next >= all.Len() {
					return
				}
				c.Claimed = append(c.Claimed, next)
			}
			if head.Buckets == c.Plan.Options.Subpartitions {
				c.subpartition = c.Claimed[i]
			}
			if !yield(c.Claimed[i]) {
				return
			}
			if m := c.meter; m != nil {
				m.SplitRows.Store(m.Rows.Load())
				m.Splits.Add(1)
			}
		}
	}
	counted := func(b graph.Batch) error {
		c.count(int64(b.Len()))
		return out(b)
	}
	return ReadSplits(head, &c.info, all, splits, counted, func() error { return backward(c.advances) })
}

// replicate passes all of a replicated step's output to out. Only the first task counts its rows.
func (c *chain) replicate(n *graph.Node, out graph.Receiver) error {
	defer c.enter(c.enter(c.Stopwatch.Of(n)))
	if c.Index == 0 {
		out = c.giving(n, out)
	}
	if n.Kind != graph.KindSource {
		in := c.instance(n)
		in.Emit = []graph.Receiver{out}
		op, err := c.start(in)
		if err != nil {
			return err
		}
		process := guarded(n, func(b graph.Batch) error { return op.Process(0, in.Inputs[0], b) })
		if err := c.replicate(c.Plan.Graph.Nodes[n.Inputs[0].From.Node], c.labelled(n, c.Index == 0, process)); err != nil {
			return err
		}
		return n.Guard(op.Finish)
	}
	all := c.Sources[n.ID].Splits
	splits := make([]int, all.Len())
	for i := range splits {
		splits[i] = i
	}
	return ReadSplits(n, &c.info, all, slices.Values(splits), out, nil)
}

// ReadSplits opens a source, reads splits into out, and calls after, if set, after each.
func ReadSplits(n *graph.Node, task *graph.Task, all graph.Vector, splits iter.Seq[int], out graph.Receiver, after func() error) error {
	return n.Guard(func() (err error) {
		reader, err := n.Exec.Source.Open(task)
		if err != nil {
			return err
		}
		defer func() {
			if closeErr := reader.Close(); err == nil {
				err = closeErr
			}
		}()
		for split := range splits {
			if err := task.Err(); err != nil {
				return err
			}
			if err := reader.Read(all, split, out); err != nil {
				return err
			}
			if after != nil {
				if err := after(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
