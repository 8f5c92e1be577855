package work

import (
	"container/heap"
	"slices"

	"github.com/millrace/millrace/core/graph"
)

// mergeWays is the most sorted runs that are merged at once.
const mergeWays = 16

// sort passes an input to out in the order of its values. If it has keys, they are all equal.
func (t *task) sort(n *graph.Node, in input, out graph.Receiver) error {
	runs := blocks(in.pieces, t.limit)
	if len(runs) <= 1 {
		return t.sortInMemory(n, in, out)
	}
	for i, run := range runs {
		sorted, err := t.spool(in.schema, func(add graph.Receiver) error { return t.sortInMemory(n, input{in.schema, run}, add) })
		if err != nil {
			return err
		}
		runs[i] = sorted.pieces
	}
	for len(runs) > mergeWays {
		merged, err := t.spool(in.schema, func(add graph.Receiver) error { return t.merge(n, in.schema, runs[:mergeWays], add) })
		if err != nil {
			return err
		}
		runs = append(runs[mergeWays:], merged.pieces)
	}
	return t.merge(n, in.schema, runs, out)
}

// sorted returns an input in order.
func (t *task) sorted(n *graph.Node, in input) (input, error) {
	return t.spool(in.schema, func(add graph.Receiver) error { return t.sort(n, in, add) })
}

// spool holds the rows that fill gives.
func (t *task) spool(schema graph.Schema, fill func(graph.Receiver) error) (input, error) {
	lists := make([][]Piece, 1)
	enc := t.holder(schema, lists, t.limit)
	err := fill(func(b graph.Batch) error { return enc.addAll(0, b) })
	if err == nil {
		err = enc.flush()
	}
	return input{schema, lists[0]}, err
}

func (t *task) sortInMemory(n *graph.Node, in input, out graph.Receiver) error {
	all, err := t.all(in.schema, in.pieces)
	if err == nil {
		err = n.Exec.Compare.Sort(t.info, all.Values, 0, all.Len())
	}
	view := in.schema.New()
	for lo := 0; lo < all.Len() && err == nil; lo += batchRows {
		view.View(all, lo, min(lo+batchRows, all.Len()))
		if err = t.info.Err(); err == nil {
			err = out(view)
		}
	}
	return err
}

// cursor is the next row of a sorted run.
type cursor struct {
	batch graph.Batch
	row   int
	rest  []Piece
}

type cursors struct {
	all     []*cursor
	compare graph.Comparer
}

func (c *cursors) Len() int      { return len(c.all) }
func (c *cursors) Swap(i, j int) { c.all[i], c.all[j] = c.all[j], c.all[i] }
func (c *cursors) Push(x any)    { c.all = append(c.all, x.(*cursor)) }

func (c *cursors) Pop() any {
	c.all = slices.Delete(c.all, len(c.all)-1, len(c.all))
	return nil
}

func (c *cursors) Less(i, j int) bool {
	a, b := c.all[i], c.all[j]
	return c.compare.Compare(a.batch.Values, a.row, b.batch.Values, b.row) < 0
}

func (t *task) merge(n *graph.Node, schema graph.Schema, runs [][]Piece, out graph.Receiver) (err error) {
	next := func(c *cursor) {
		c.batch, err = t.all(schema, c.rest[:1])
		c.row, c.rest = 0, c.rest[1:]
	}
	h := &cursors{compare: n.Exec.Compare}
	for _, run := range runs {
		c := &cursor{rest: run}
		if next(c); err != nil {
			return err
		}
		heap.Push(h, c)
	}
	b := schema.New()
	for h.Len() > 0 {
		c := h.all[0]
		b.Append(c.batch, c.row, c.row+1)
		if c.row++; c.row == c.batch.Len() && len(c.rest) > 0 {
			if next(c); err != nil {
				return err
			}
		}
		if c.row == c.batch.Len() {
			heap.Pop(h)
		} else {
			heap.Fix(h, 0)
		}
		if b.Len() == batchRows || h.Len() == 0 {
			if err := out(b); err != nil {
				return err
			}
			b.Reset()
		}
	}
	return nil
}
