package stage

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
)

// runHead builds the chain, and passes all of the task's input through it.
func (c *chain) runHead() error {
	r := c.run
	if r.Head.Kind == graph.KindSource {
		return c.runSource()
	}
	process, stream, err := c.head()
	if err != nil {
		return err
	}
	work := r.Work[c.Index]
	if r.Pipe != nil {
		if work, err = c.receive(work, stream); err != nil {
			return err
		}
	}
	for _, p := range work {
		rows, bytes := p.Size()
		if rows == 0 && p.Subpartition >= 0 {
			continue
		}
		if c.subpartition = -1; r.Bits == c.Bits {
			c.subpartition = p.Subpartition
		}
		if err := process(p); err != nil {
			return err
		}
		c.output.Report.Bytes += bytes
		c.count(rows)
		if err := backward(c.advances); err != nil {
			return err
		}
	}
	return nil
}

// head returns what processes a portion, and where unkeyed rows go as they arrive.
func (c *chain) head() (process func(operator.Portion) error, stream func(*exchange.Format, graph.Batch) error, err error) {
	n := c.run.Head
	spec, in := &c.Plan.Specs[n.ID], c.instance(n)
	if in.Skip, in.Chained = c.run.Bits, false; c.meter != nil {
		in.RowsRead = &c.meter.Rows
	}
	if len(c.run.Inputs) == 1 && (!spec.Holds || len(n.Inputs) > 1) || spec.New == nil {
		out, err := c.into(n, max(plan.MainInput(c.Plan.Graph, n), 0))
		process = func(p operator.Portion) error { return in.Read(p.Buckets[0], out) }
		return process, func(_ *exchange.Format, b graph.Batch) error { return out(b) }, err
	}
	op, err := c.build(in)
	process = func(p operator.Portion) error { return operator.Feed(in.Env, op, p) }
	if reader, ok := op.(operator.Reader); ok {
		process = reader.Read
	}
	return process, func(f *exchange.Format, b graph.Batch) error { return op.Process(0, f, b) }, err
}

// receive takes all that the task's pipe brings. Unkeyed rows go straight to stream.
// Hashed rows are kept, in memory or on disk, and added to the portions.
func (c *chain) receive(work []operator.Portion, stream func(*exchange.Format, graph.Batch) error) (_ []operator.Portion, err error) {
	r, reader := c.run, c.Store.NewReader()
	defer func() { err = errors.Join(err, reader.Close()) }()
	if err := r.Pipe.Attach(c.Index); err != nil {
		return nil, err
	}
	kept := make([]*exchange.Partition, len(r.Inputs))
	for i := range kept {
		kept[i] = c.Store.NewPartition()
		c.closes = append(c.closes, func() error { kept[i].Release(false); return nil })
	}
	for {
		step := c.Stopwatch.Switch(nil)
		m, more, err := r.Pipe.Receive(c.Index)
		c.Stopwatch.Switch(step)
		if err != nil {
			return nil, err
		}
		if !more {
			break
		}
		if r.Inputs[m.Input].Hashed() {
			err = kept[m.Input].Add(m.Lane, 1<<r.Bits, m.Chunk)
		} else {
			c.output.Report.Bytes += int64(m.Chunk.Bytes)
			err = reader.ReadPiece(m.Chunk.Whole(), func(b graph.Batch) error { return stream(m.Chunk.Format, b) })
			c.Store.Free(m.Chunk)
			c.count(int64(m.Chunk.Rows))
		}
		if err != nil {
			return nil, err
		}
	}
	if !r.Inputs[0].Hashed() {
		return work, nil
	}
	work = slices.Clone(work)
	for i, part := range kept {
		if err := part.Close(false); err != nil {
			return nil, err
		}
		for j := range work {
			p := &work[j]
			p.Buckets = slices.Clone(p.Buckets)
			p.Buckets[i] = slices.Concat(p.Buckets[i], part.Lane(p.Subpartition))
		}
	}
	return work, nil
}
