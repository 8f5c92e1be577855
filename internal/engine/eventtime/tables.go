package eventtime

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
)

// maxPartials is how many accumulators a producer holds before it sends them all.
const maxPartials = 1 << 17

// table is the accumulators of one window.
type table struct {
	*operator.Accumulators
	window graph.Window
	// counts has the number of elements in each partial accumulator, so that a late one can be counted.
	counts []int64
	// sample is the timestamp of one element, by which to report a late one.
	sample graph.Time
	// rows is the window's share of the batch at hand.
	rows []int32
}

// tables folds batches into a table for each window.
type tables struct {
	task     *graph.Task
	combiner graph.Combiner
	in       graph.Schema
	memory   int

	open  map[graph.Window]*table
	spare []*table
	// entries and bytes are those of the open tables.
	entries, bytes int
	// firstEnd is the earliest end of an open window.
	firstEnd graph.Time

	touched []*table
	part    graph.Batch
}

// newTables returns tables for a combine, which will be given batches of that schema.
func newTables(task *graph.Task, n *graph.Node, in graph.Schema, memory int) *tables {
	return &tables{task: task, combiner: n.Exec.Combiner, in: in, memory: memory, open: map[graph.Window]*table{}, firstEnd: graph.Never, part: in.New()}
}

func (ts *tables) table(w graph.Window) *table {
	t := ts.open[w]
	if t != nil {
		return t
	}
	if last := len(ts.spare) - 1; last >= 0 {
		t, ts.spare = ts.spare[last], ts.spare[:last]
	} else {
		t = &table{Accumulators: operator.NewAccumulators(operator.Env{Task: ts.task, Memory: ts.memory}, ts.combiner, ts.in.Key)}
		t.Lax = min(t.Lax, 16<<10) // there may be thousands of windows
	}
	ts.bytes += t.Bytes()
	t.window, ts.open[w], ts.firstEnd = w, t, min(ts.firstEnd, w.End)
	return t
}

// fold takes in elements or, if merging, partial accumulators.
func (ts *tables) fold(b Batch, merging bool) error {
	ts.touched = ts.touched[:0]
	for lo, hi := 0, 0; lo < len(b.Stamps); lo = hi {
		hi = WindowRun(b.Stamps, lo)
		t := ts.table(b.Stamps[lo].Window)
		if t.sample = b.Stamps[lo].Time; hi-lo == len(b.Stamps) {
			return ts.foldInto(t, b.Batch, merging)
		}
		if len(t.rows) == 0 {
			ts.touched = append(ts.touched, t)
		}
		for row := lo; row < hi; row++ {
			t.rows = append(t.rows, int32(row))
		}
	}
	for _, t := range ts.touched {
		ts.part.Reset()
		ts.part.Gather(b.Batch, t.rows)
		t.rows = t.rows[:0]
		if err := ts.foldInto(t, ts.part, merging); err != nil {
			return err
		}
	}
	return nil
}

func (ts *tables) foldInto(t *table, b graph.Batch, merging bool) error {
	entries, bytes := t.Len(), t.Bytes()
	defer func() { ts.entries, ts.bytes = ts.entries+t.Len()-entries, ts.bytes+t.Bytes()-bytes }()
	if merging {
		return t.Merge(b)
	}
	groups, err := t.Add(ts.in.Value, b)
	t.counts = append(t.counts, make([]int64, t.Len()-entries)...)
	for _, id := range groups {
		t.counts[id]++
	}
	return err
}

// remove takes a window's table out of the open ones.
func (ts *tables) remove(w graph.Window) *table {
	t := ts.open[w]
	delete(ts.open, w)
	ts.entries, ts.bytes = ts.entries-t.Len(), ts.bytes-t.Bytes()
	return t
}

// close calls f on each run of each window that has ended by a watermark, and drops the window.
func (ts *tables) close(mark graph.Time, f func(*table, graph.Batch) error) error {
	if mark < ts.firstEnd {
		return nil
	}
	ts.firstEnd = graph.Never
	for _, w := range InOrder(ts.open) {
		if w.End > mark {
			ts.firstEnd = w.End
			break
		}
		t := ts.remove(w)
		if err := t.Drain(func(b graph.Batch) error { return f(t, b) }); err != nil {
			return err
		}
		if t.counts = t.counts[:0]; len(ts.spare) < 4 {
			ts.spare = append(ts.spare, t)
		}
	}
	return nil
}

// Partials folds one producer's share of the input of a [Tabular] node.
type Partials struct {
	*tables
	stamps    []graph.Stamp
	stopwatch *meter.Stopwatch
	count     *meter.Count
}

// NewPartials returns those of a node, for rows of that schema.
func NewPartials(task *graph.Task, stopwatch *meter.Stopwatch, n *graph.Node, in graph.Schema, memory int) *Partials {
	return &Partials{tables: newTables(task, n, in, memory), stopwatch: stopwatch, count: stopwatch.Of(n)}
}

// Add takes a batch, and sends all that it holds if that has become much.
func (ts *Partials) Add(b Batch, send Receiver) error {
	defer ts.stopwatch.Switch(ts.stopwatch.Switch(ts.count))
	ts.count.In += int64(len(b.Stamps))
	if err := ts.fold(b, false); err != nil || ts.entries < maxPartials && ts.bytes < ts.memory {
		return err
	}
	if ts.entries < maxPartials {
		defer func() { ts.spare = nil }() // an empty table keeps its size
	}
	return ts.Ship(graph.Never, send)
}

// Ship sends the partial accumulators of the windows that have ended by a
// watermark. In place of an origin, each has its number of elements.
func (ts *Partials) Ship(mark graph.Time, send Receiver) error {
	var last *table
	var counts []int64
	return ts.close(mark, func(t *table, b graph.Batch) error {
		if ts.stamps = ts.stamps[:0]; t != last {
			last, counts = t, t.counts
		}
		for _, count := range counts[:b.Len()] {
			ts.stamps = append(ts.stamps, graph.Stamp{Time: t.sample, Window: t.window, Origin: uint64(count)})
		}
		counts = counts[b.Len():]
		return send(Batch{Batch: b, Stamps: ts.stamps})
	})
}
