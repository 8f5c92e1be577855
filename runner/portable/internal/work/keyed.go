package work

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/plan"
)

func total(inputs []input) (n int64) {
	for _, in := range inputs {
		n += size(in.pieces)
	}
	return n
}

// fanOut is the number of parts into which keyed input is cut when it is too large.
const fanOut = 32

// partition calls f for parts of the inputs that share no key, and whose weight is
// within the limit unless their keys all have one hash.
func (t *task) partition(inputs []input, weight func([]input) int64, depth uint64, f func([]input) error) error {
	if inputs[0].schema.Key == nil || weight(inputs) <= t.limit {
		return f(inputs)
	}
	lists := make([][][]Piece, len(inputs))
	var first uint64
	rows, mixed := 0, false
	for i, in := range inputs {
		lists[i] = make([][]Piece, fanOut)
		enc := t.holder(in.schema, lists[i], t.limit)
		err := t.scan(in.schema, in.pieces, func(b graph.Batch) error {
			hashes, err := in.schema.Key.Hash(b.Keys)
			for row := 0; row < len(hashes) && err == nil; row++ {
				if rows++; rows == 1 {
					first = hashes[row]
				}
				mixed = mixed || hashes[row] != first
				// The exchange used the hash's highest bits.
				err = enc.add(int(hashes[row]>>(5*depth)%fanOut), b, row)
			}
			return err
		})
		if err == nil {
			err = enc.flush()
		}
		if err != nil {
			return err
		}
	}
	if !mixed {
		return f(inputs)
	}
	for part := range fanOut {
		parts := make([]input, len(inputs))
		for i, in := range inputs {
			parts[i] = input{in.schema, lists[i][part]}
		}
		if err := t.partition(parts, weight, depth+1, f); err != nil {
			return err
		}
	}
	return nil
}

// precombine folds a producer's values, and sends the accumulators on whenever they grow too large.
func (t *task) precombine(n *graph.Node, send graph.Receiver) (graph.Receiver, error) {
	c := n.Exec.Combiner
	x, err := newIndex(n.Outputs[0].Key)
	accs, view, unmeasured := c.Accumulator().New(), c.Accumulator().New(), 0
	flush := func() error {
		if accs.Len() == 0 {
			return nil
		}
		err := x.each(send, func(lo, hi int) (graph.Vector, error) { view.View(accs, lo, hi); return view, nil })
		if accs = c.Accumulator().New(); x.t != nil {
			x.table.Reset()
		}
		return err
	}
	t.finish(n, flush)
	return func(b graph.Batch) error {
		if b.Len() == 0 {
			return nil
		}
		groups, err := x.number(b, true)
		if err != nil {
			return err
		}
		c.Grow(accs, x.len()-accs.Len())
		if err := c.Add(t.info, accs, groups, b.Values); err != nil {
			return err
		}
		// Measuring walks every accumulator, so it waits for as many rows.
		if unmeasured += b.Len(); unmeasured < max(accs.Len()/2, min(int(t.limit/64), 1<<16)) {
			return nil
		}
		bytes := c.Accumulator().Size(accs)
		if unmeasured = 0; x.t != nil {
			bytes += x.table.Bytes()
		}
		if int64(bytes) > 2*t.limit {
			return flush()
		}
		return nil
	}, err
}

func (t *task) combine(n *graph.Node, out graph.Receiver) error {
	c := n.Exec.Combiner
	return t.partition([]input{t.input(n, plan.Main, 0)}, total, 0, func(inputs []input) error {
		x, err := newIndex(n.Outputs[0].Key)
		if err != nil {
			return err
		}
		accs, view, results := c.Accumulator().New(), c.Accumulator().New(), n.Outputs[0].Value.New()
		c.Grow(accs, x.len())
		err = t.scan(inputs[0].schema, inputs[0].pieces, func(b graph.Batch) error {
			groups, err := x.number(b, true)
			if err != nil {
				return err
			}
			c.Grow(accs, x.len()-accs.Len())
			return c.Merge(t.info, accs, groups, b.Values)
		})
		if err != nil {
			return err
		}
		return x.each(out, func(lo, hi int) (graph.Vector, error) {
			view.View(accs, lo, hi)
			return results, c.Extract(t.info, results, view)
		})
	})
}

func (t *task) group(n *graph.Node, out graph.Receiver) error {
	inputs := make([]input, len(n.Inputs))
	for i := range inputs {
		inputs[i] = t.input(n, plan.Main, i)
	}
	return t.partition(inputs, total, 0, func(inputs []input) error {
		if total(inputs) > t.limit {
			if done, err := t.streamGroup(n, inputs, out); done || err != nil {
				return err
			}
		}
		return t.loadGroups(n, inputs, out)
	})
}

func (t *task) loadGroups(n *graph.Node, inputs []input, out graph.Receiver) error {
	x, err := newIndex(n.Outputs[0].Key)
	if err != nil {
		return err
	}
	tables, sides := make([]*table, len(inputs)), make([]grouped, len(inputs))
	for i, in := range inputs {
		tables[i] = newTable(x, in.schema.Value)
		if err := t.scan(in.schema, in.pieces, tables[i].add); err != nil {
			return err
		}
	}
	for i, tb := range tables {
		sides[i] = tb.group()
		for k := 0; k < x.len() && n.Exec.Compare != nil; k++ {
			if err := n.Exec.Compare.Sort(t.info, sides[i].values, int(sides[i].offsets[k]), int(sides[i].offsets[k+1])); err != nil {
				return err
			}
		}
	}
	groups := n.Outputs[0].Value.New()
	return x.each(out, func(lo, hi int) (graph.Vector, error) {
		parts := make([]graph.Grouped, len(sides))
		for i, side := range sides {
			parts[i] = graph.Grouped{Values: side.values, Offsets: side.offsets[lo : hi+1]}
		}
		n.Exec.Group(groups, hi-lo, parts)
		return groups, t.info.Err()
	})
}

var errEnough = errors.New("no more rows are wanted")

// streamGroup gives inputs that have a single key as one group, which stays on disk.
func (t *task) streamGroup(n *graph.Node, inputs []input, out graph.Receiver) (done bool, err error) {
	x, err := newIndex(n.Outputs[0].Key)
	if err != nil {
		return false, err
	}
	parts := make([]graph.Grouped, len(inputs))
	for i, in := range inputs {
		err := t.scan(in.schema, in.pieces, func(b graph.Batch) (err error) {
			parts[i].Len += b.Len()
			_, err = x.number(b, true)
			return err
		})
		if err != nil || x.len() > 1 {
			return false, err
		}
		if n.Exec.Compare != nil {
			if in, err = t.sorted(n, in); err != nil {
				return false, err
			}
		}
		parts[i].Stream = func(yield func(graph.Vector) bool) error {
			err := t.scan(in.schema, in.pieces, func(b graph.Batch) error {
				if !yield(b.Values) {
					return errEnough
				}
				return nil
			})
			if errors.Is(err, errEnough) {
				return nil
			}
			return err
		}
	}
	return true, x.each(out, func(int, int) (graph.Vector, error) {
		group := n.Outputs[0].Value.New()
		n.Exec.Group(group, 1, parts)
		return group, nil
	})
}

// solution applies a round's deltas to the task's part of a solution set.
func (t *task) solution(n *graph.Node, out graph.Receiver) error {
	keep := t.sender(t.stage.Output(n, plan.Entries), nil)
	entries := t.input(n, plan.Entries, 0)
	entries.pieces = append(entries.pieces, t.input(n, plan.Main, 0).pieces...)
	return t.partition([]input{entries, t.input(n, plan.Main, 1)}, total, 0, func(inputs []input) error {
		x, err := newIndex(n.Outputs[0].Key)
		if err != nil {
			return err
		}
		set := newTable(x, n.Outputs[0].Value)
		if err := t.scan(inputs[0].schema, inputs[0].pieces, set.add); err != nil {
			return err
		}
		if x.len() != set.values.Len() {
			return graph.Final(graph.ErrDuplicateSolutionKey)
		}
		state := set.group().values
		present := slices.Repeat([]bool{true}, x.len())
		var changed, all []int32
		err = t.scan(inputs[1].schema, inputs[1].pieces, func(b graph.Batch) error {
			ids, err := x.number(b, true)
			if err != nil {
				return err
			}
			state.SetLen(x.len())
			present = append(present, make([]bool, x.len()-len(present))...)
			changed = n.Exec.Update(state, present, ids, b.Values, changed)
			return nil
		})
		if err != nil {
			return err
		}
		k, err := x.keys(0, x.len())
		if err != nil {
			return err
		}
		for id, ok := range present {
			if ok {
				all = append(all, int32(id))
			}
		}
		slices.Sort(changed)
		whole := graph.Batch{Keys: k, Values: state}
		if err := give(n.Outputs[0].Schema, whole, all, keep); err != nil {
			return err
		}
		return give(n.Outputs[0].Schema, whole, slices.Compact(changed), out)
	})
}

// give passes the chosen rows of a batch to out.
func give(schema graph.Schema, from graph.Batch, rows []int32, out graph.Receiver) error {
	b := schema.New()
	for part := range slices.Chunk(rows, batchRows) {
		b.Reset()
		b.Gather(from, part)
		if err := out(b); err != nil {
			return err
		}
	}
	return nil
}
