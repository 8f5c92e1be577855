package stage

import (
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
)

// write returns the way into this task's share of a result.
func (c *chain) write(result *plan.Result) graph.Receiver {
	emit, f, n := c.destination(result), c.Plan.Format(result.From), result.For
	if n == nil {
		return c.writer(result, f, emit)
	}
	prepare := c.Plan.Specs[n.ID].Prepare
	if prepare == nil {
		return guarded(n, c.writer(result, f, emit))
	}
	in, finish := prepare(c.instance(n), operator.Destination{
		Emit: emit, Writer: func(f *exchange.Format) graph.Receiver { return c.writer(result, f, emit) },
	})
	c.finishes = append(c.finishes, c.labelledStep(n, finish))
	return guarded(n, in)
}

// returning returns the way to the program, for a step's collected rows or its receipt.
func (c *chain) returning(n *graph.Node, f *exchange.Format) graph.Receiver {
	spool := operator.Env{Store: c.Returned, ChunkBytes: 4 * c.ChunkBytes}.NewSpool(f)
	if c.output.Returned == nil {
		c.output.Returned = map[int]*exchange.Partition{}
	}
	c.output.Returned[n.ID], c.finishes = spool.Part, append(c.finishes, func() error { return n.Guard(spool.Close) })
	return spool.Append
}

// destination returns where a result's chunks go: into a partition, or down a pipe.
func (c *chain) destination(result *plan.Result) exchange.Emitter {
	if !result.Type.IsPipelined() {
		p := c.Store.NewPartition()
		c.output.Partitions[slices.Index(c.run.Outputs, result)] = p
		durable := c.Durable && c.run.Loop == 0
		c.finishes = append(c.finishes, func() error { return p.Close(durable) })
		return p.Add
	}
	e := result.Readers[0]
	to := c.Running(e.Stage)
	producer := to.Pipe.Producer(slices.Index(to.Inputs, e), result.Type)
	var sent Volume
	c.finishes = append(c.finishes, func() error {
		// A task that was told to stop may have left rows out.
		if err := c.info.Err(); err != nil {
			return err
		}
		c.output.move(e, sent)
		producer.Close()
		return nil
	})
	return func(lane, _ int, chunk *exchange.Chunk) error {
		sent.Rows, sent.Bytes = sent.Rows+int64(chunk.Rows), sent.Bytes+int64(chunk.Bytes)
		task := lane
		if result.Shape == plan.Hashed {
			task = Owner(lane, c.Bits, to.Tasks)
		}
		defer c.Stopwatch.Switch(c.Stopwatch.Switch(nil)) // a wait for the reader is no work
		return producer.Send(task, lane, chunk)
	}
}

// writer returns the way into a writer of one format of a result.
func (c *chain) writer(result *plan.Result, f *exchange.Format, emit exchange.Emitter) graph.Receiver {
	e, layout := result.Readers[0], exchange.Layout{ChunkBytes: c.LaneBytes}
	if n := result.For; n != nil && c.Plan.Formats[n.ID].Partials != nil && c.LaneBytes < c.ChunkBytes {
		layout.ChunkBytes /= 2 // it has a writer for rows, and one for partials
	}
	switch {
	case result.Shape == plan.Hashed:
		if layout.Bits = c.Bits; !result.Type.IsPipelined() {
			layout.LooseBytes = c.LooseBytes
		}
	case result.Type.IsPipelined():
		layout.Lanes = c.Running(e.Stage).Tasks
	case result.Shape == plan.Placed:
		layout.Lanes = e.To.Parallelism
	}
	if layout.Lanes > 0 {
		layout.ChunkBytes = max(min(c.ChunkBytes, layout.ChunkBytes<<c.Bits/layout.Lanes), 1)
	} else if result.Shape != plan.Hashed {
		layout.ChunkBytes = min(4*c.ChunkBytes, layout.ChunkBytes<<c.Bits)
	}
	w := c.Store.NewWriter(f, layout, emit)
	c.finishes = append(c.finishes, w.Flush)
	switch {
	case result.InPlace:
		return func(b graph.Batch) error {
			if c.subpartition < 0 {
				return w.Hash(b)
			}
			return w.Write(c.subpartition, b)
		}
	case result.Shape == plan.Hashed:
		return w.Hash
	case layout.Lanes == 0:
		return func(b graph.Batch) error { return w.Write(0, b) }
	}
	return c.route(w, e, layout.Lanes)
}

// route writes each row to the lane that the edge's partitioner selects.
func (c *chain) route(w *exchange.Writer, e *plan.Edge, lanes int) graph.Receiver {
	var of []int32
	var values graph.Vector
	rows := partitioning.Rows{Task: c.Index, Place: func(row int) int {
		if c.info.Stop.Load() {
			panic(graph.Abort{Err: c.info.Err()})
		}
		return e.To.Exec.Place(values, row)
	}}
	return func(b graph.Batch) error {
		of, values = slices.Grow(of[:0], b.Len())[:b.Len()], b.Values
		if err := e.Partitioner.Select(of, rows, lanes); err != nil {
			return graph.Final(err)
		}
		if rows.Seen += int64(b.Len()); e.Partitioner != partitioning.Broadcast {
			return w.Scatter(of, b)
		}
		for lane := range lanes {
			if err := w.Write(lane, b); err != nil {
				return err
			}
		}
		return nil
	}
}
