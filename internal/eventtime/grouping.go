package eventtime

import (
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// pending is what a key's window holds.
type pending struct {
	// values has each input's values, or a combine's one accumulator.
	values [2]graph.Vector
	// count elements have come since the last pane, the first at processing time first.
	count int64
	first graph.Time
	panes int32
	// ended is set once the watermark has reached the end of the window, and owed
	// from then until the on-time pane, if there is one to give.
	ended, owed bool
}

// grouping is the step of a combine, a group or a join, for any windowing.
type grouping struct {
	env       Env
	n         *graph.Node
	windowing *graph.Windowing
	trigger   graph.Trigger
	types     []*graph.Type // of pending.values
	cells     *cells[pending]
	mark      graph.Time

	out         Receiver
	panes       *Batch
	row, result graph.Vector
	key         graph.Vector
	zeros       []int32
}

func newGrouping(env Env, n *graph.Node, out Receiver) *grouping {
	schema := n.Outputs[0].Schema
	s := &grouping{
		env: env, n: n, windowing: env.Graph.InputWindowing(n), cells: newCells[pending](schema.Key), mark: graph.MinTime,
		out: out, panes: NewBatch(schema), result: schema.Value.New(), key: schema.New().Keys, zeros: []int32{0},
	}
	s.trigger = s.windowing.Firing()
	for _, in := range n.Inputs {
		s.types = append(s.types, env.Graph.Output(in.From).Value)
	}
	if n.Kind == graph.KindCombine {
		s.row, s.types[0] = s.types[0].New(), n.Exec.Combiner.Accumulator()
		if schema.Key == nil && s.windowing.Kind == graph.GlobalWindows && !n.Outputs[0].Unbounded {
			s.schedule(s.open(nil, graph.GlobalWindow())) // it has a result even with no input
		}
	}
	return s
}

// contents returns one of a window's vectors, which it makes if need be.
func (s *grouping) contents(p *pending, input int) graph.Vector {
	if p.values[input] == nil {
		p.values[input] = s.types[input].New()
	}
	v := p.values[input]
	if s.n.Kind == graph.KindCombine && v.Len() == 0 {
		s.n.Exec.Combiner.Grow(v, 1)
	}
	return v
}

func (s *grouping) open(key []byte, w graph.Window) *cell[pending] {
	c, fresh := s.cells.open(key, w)
	if fresh {
		c.data.ended = w.End <= s.mark
	}
	return c
}

// merge returns the session that takes in w and all of the key's that overlap it.
// A session that grows is a new window, whose panes count from 0 again.
func (s *grouping) merge(key []byte, w graph.Window) (*cell[pending], error) {
	met := s.cells.overlapping(key, w)
	if len(met) == 0 {
		return s.open(key, w), nil
	}
	c := met[0]
	whole := graph.Window{Start: min(w.Start, c.window.Start), End: max(w.End, met[len(met)-1].window.End)}
	if whole == c.window {
		return c, nil
	}
	for _, other := range slices.Clone(met[1:]) {
		if err := s.absorb(&c.data, &other.data); err != nil {
			return nil, err
		}
		s.cells.remove(other)
	}
	c.window, c.data.panes, c.data.ended = whole, 0, whole.End <= s.mark
	c.data.owed = c.data.owed && c.data.ended
	return c, nil
}

func (s *grouping) absorb(p, other *pending) error {
	if other.count > 0 && (p.count == 0 || other.first < p.first) {
		p.first = other.first
	}
	p.count, p.owed = p.count+other.count, p.owed || other.owed
	if s.n.Kind == graph.KindCombine {
		return s.n.Exec.Combiner.Merge(s.env.Task, s.contents(p, 0), s.zeros[:1], s.contents(other, 0))
	}
	for i, v := range other.values {
		if v != nil {
			s.contents(p, i).Append(v, 0, v.Len())
		}
	}
	return nil
}

func (s *grouping) Process(input int, b Batch) error {
	now := s.env.Now()
	for row := range b.Stamps {
		if s.windowing.Expiry(b.Stamps[row].Window) <= s.mark {
			s.env.CountLate(1)
		} else if err := s.add(input, b, row, now); err != nil {
			return err
		}
	}
	return s.panes.Flush(s.out)
}

func (s *grouping) add(input int, b Batch, row int, now graph.Time) error {
	key, err := s.cells.keyOf(b, row)
	if err != nil {
		return err
	}
	var c *cell[pending]
	if w := b.Stamps[row].Window; !s.windowing.Merging() {
		c = s.open(key, w)
	} else if c, err = s.merge(key, w); err != nil {
		return err
	}
	p := &c.data
	if s.n.Kind != graph.KindCombine {
		s.contents(p, input).Append(b.Values, row, row+1)
	} else {
		s.row.View(b.Values, row, row+1)
		if err := s.n.Exec.Combiner.Add(s.env.Task, s.contents(p, 0), s.zeros[:1], s.row); err != nil {
			return err
		}
	}
	if p.count++; p.count == 1 {
		p.first = now
	}
	if s.due(p) <= now {
		return s.fire(c, false)
	}
	s.schedule(c)
	return nil
}

// due returns the processing time at which the trigger's condition is met.
func (s *grouping) due(p *pending) graph.Time {
	if p.ended {
		return s.trigger.Late.Due(p.count, p.first)
	}
	return s.trigger.Early.Due(p.count, p.first)
}

func (s *grouping) schedule(c *cell[pending]) {
	event, hold := c.window.End, graph.Never
	if c.data.ended {
		event = s.windowing.Expiry(c.window)
	}
	if c.data.owed {
		hold = c.window.Last()
	}
	s.cells.schedule(c, byEvent, event)
	s.cells.schedule(c, byClock, s.due(&c.data))
	s.cells.schedule(c, byHold, hold)
}

func (s *grouping) Advance(in Mark, _ []graph.Time) (Mark, error) {
	err := s.cells.run(s.env.Task, byClock, s.env.Now(), func(c *cell[pending]) error { return s.fire(c, false) })
	if s.mark = in.Time; err == nil {
		err = s.cells.run(s.env.Task, byEvent, s.mark, s.reach)
	}
	if err != nil {
		return in, err
	}
	return Mark{min(in.Time, s.cells.next(byHold)), in.Idle}, s.panes.Flush(s.out)
}

// reach deals with a window whose end or expiry the watermark has reached.
func (s *grouping) reach(c *cell[pending]) (err error) {
	p, expired, fires := &c.data, s.windowing.Expiry(c.window) <= s.mark, false
	if !p.ended {
		fires = s.trigger.Watermark
		p.ended, p.owed = true, fires || p.count > 0
	}
	if fires || expired && p.count > 0 {
		err = s.fire(c, expired)
	}
	if s.schedule(c); expired {
		s.cells.remove(c)
	}
	return err
}

// fire gives a pane.
func (s *grouping) fire(c *cell[pending], last bool) error {
	p := &c.data
	stamp := graph.Stamp{Time: c.window.Last(), Window: c.window, Pane: graph.Pane{Index: p.panes, Timing: graph.Late, Last: last}}
	if p.owed {
		stamp.Pane.Timing = graph.OnTime
	} else if !p.ended {
		stamp.Pane.Timing = graph.Early
	}
	values, nothing := p.values, p.count == 0 && !s.windowing.Accumulating
	for i, t := range s.types {
		values[i] = s.contents(p, i)
		if !s.windowing.Accumulating || last {
			p.values[i] = nil
			continue
		}
		// The pane's values go on to other steps, while these go on changing.
		own := t.New()
		if s.n.Kind != graph.KindCombine {
			own.Append(values[i], 0, values[i].Len())
		} else if err := build.Clone(t, own, values[i]); err != nil {
			return err
		}
		values[i] = own
	}
	p.count, p.owed = 0, false
	p.panes++
	if s.schedule(c); nothing && s.n.Exec.NoEmptyPanes {
		return nil
	}
	if s.key != nil {
		s.key.SetLen(0)
	}
	if err := s.cells.appendKey(s.key, c); err != nil {
		return err
	}
	return Results(s.env.Task, s.n, s.result, values, func(v graph.Vector) error {
		if s.key != nil {
			s.zeros = resized(s.zeros, max(1, v.Len()))
			s.panes.Keys.Gather(s.key, s.zeros[:v.Len()])
		}
		s.panes.Values.Append(v, 0, v.Len())
		if s.panes.Fill(stamp); s.panes.Len() < s.env.Task.BatchRows {
			return nil
		}
		return s.panes.Flush(s.out)
	})
}

// Results passes to emit what a grouping node gives for one pane, from each input's
// values or a combine's accumulator, which it takes for good. It works in dst.
func Results(task *graph.Task, n *graph.Node, dst graph.Vector, values [2]graph.Vector, emit func(graph.Vector) error) error {
	switch n.Kind {
	case graph.KindJoin:
		return match(task, n, dst, values[0], values[1], emit)
	case graph.KindCombine:
		if err := n.Exec.Combiner.Extract(task, dst, values[0]); err != nil {
			return err
		}
		return emit(dst)
	}
	grouped := make([]graph.Grouped, len(n.Inputs))
	for i, v := range values[:len(grouped)] {
		if n.Exec.Compare != nil {
			if err := n.Exec.Compare.Sort(task, v, 0, v.Len()); err != nil {
				return err
			}
		}
		grouped[i] = graph.Grouped{Values: v, Offsets: []int32{0, int32(v.Len())}}
	}
	n.Exec.Group(dst, 1, grouped)
	return emit(dst)
}

func match(task *graph.Task, n *graph.Node, dst, left, right graph.Vector, emit func(graph.Vector) error) error {
	// Row -1 stands in for an empty outer side.
	firstLeft, firstRight := 0, 0
	switch kind := n.Join; {
	case kind == graph.SemiJoin || kind == graph.AntiJoin:
		if (right.Len() > 0) != (kind == graph.SemiJoin) {
			return nil
		}
		return emit(left)
	case right.Len() == 0 && (kind == graph.LeftJoin || kind == graph.FullJoin):
		firstRight = -1
	case left.Len() == 0 && (kind == graph.RightJoin || kind == graph.FullJoin):
		firstLeft = -1
	}
	var ls, rs []int32
	for l := firstLeft; l < left.Len(); l++ {
		for r := firstRight; r < right.Len(); r++ {
			ls, rs = append(ls, int32(l)), append(rs, int32(r))
			if len(ls) < task.BatchRows && (l < left.Len()-1 || r < right.Len()-1) {
				continue
			}
			n.Exec.Pair(dst, left, ls, right, rs)
			if err := task.Err(); err != nil {
				return err
			}
			if err := emit(dst); err != nil {
				return err
			}
			ls, rs = ls[:0], rs[:0]
		}
	}
	return nil
}

func (s *grouping) Wake() graph.Time { return s.cells.next(byClock) }
func (s *grouping) Close() error     { return nil }

func (s *grouping) Save(w *Writer) {
	w.Times(s.mark)
	s.cells.save(w, func(p *pending) {
		for i, t := range s.types {
			w.Vector(t, p.values[i])
		}
		w.Int64(p.count)
		w.Int(int(p.panes))
		w.Times(p.first)
		w.Bools(p.ended, p.owed)
	})
}

func (s *grouping) Load(r *Reader) {
	r.Times(&s.mark)
	s.cells.load(r, func(p *pending) {
		for i, t := range s.types {
			p.values[i] = r.Vector(t)
		}
		p.count, p.panes = r.Int64(), int32(r.Int())
		r.Times(&p.first)
		r.Bools(&p.ended, &p.owed)
	})
}
