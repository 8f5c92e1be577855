// Package meter counts the rows and the time of each step, in batches and streams, on one machine
// and in a cluster's workers. It reads the clock when a batch passes from step to step, never for a row.
package meter

import (
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
)

// Count is what some tasks did in one step. The fields are as in [graph.StepReport].
type Count struct {
	// Step is the node's ID.
	Step int           `json:"step"`
	In   int64         `json:"in,omitempty"`
	Out  int64         `json:"out,omitempty"`
	Time time.Duration `json:"time,omitempty"`
	CPU  time.Duration `json:"cpu,omitempty"`
	// Cut counts the rows of In whose batch ended in an error.
	Cut int64 `json:"cut,omitempty"`
}

// Through reports whether a step has given a row for each that it took, as one that works row for row
// has just before it returns. The clock then need not be read for it again. The count may be nil.
func (c *Count) Through(g *graph.Graph) bool {
	return c != nil && c.In == c.Out && g.Nodes[c.Step].Exec.RowForRow
}

// Now returns the time on a clock that is cheaper to read than the wall's.
func Now() time.Duration { return time.Since(epoch) }

// Brief is the length of a stretch that has no room for sleep or another goroutine's turn, and so counts as
// all CPU. Go has no clock for one goroutine's CPU time, so a longer one gets no more than the process has
// used meanwhile, outside brief stretches, and no more than other stretches have left unclaimed.
const Brief = time.Millisecond

// lookEvery is how often a stopwatch asks for the process's CPU time, and updates its board.
const lookEvery = 4 * time.Millisecond

var (
	epoch = time.Now()
	// The process's CPU time that has been charged to brief stretches, and to long ones.
	briefCPU, longCPU atomic.Int64
	// spare is the rest of it but for long ones, as it was at spareAt. It saves a short task from asking.
	spare, spareAt atomic.Int64
)

// Stopwatch belongs to one task, and runs for one step at a time. Its zero value has no board.
type Stopwatch struct {
	board   *Board
	counts  []*entry
	current *Count
	// It was last switched at since, and read spare at looked. Its brief stretches have taken owed after that.
	since, looked, spare, owed time.Duration
}

// entry is a count, and the part of it that is on the board.
type entry struct{ Count, told Count }

// Of returns the count of a step.
func (w *Stopwatch) Of(n *graph.Node) *Count {
	for _, e := range w.counts {
		if e.Count.Step == n.ID {
			return &e.Count
		}
	}
	e := &entry{Count: Count{Step: n.ID}}
	w.counts = append(w.counts, e)
	return &e.Count
}

// Switch runs the clock for another step, or with nil for none, and returns the one that it had.
func (w *Stopwatch) Switch(to *Count) (before *Count) {
	if to == w.current {
		return to
	}
	now := Now()
	if w.looked == 0 {
		w.looked, w.spare = time.Duration(spareAt.Load()), time.Duration(spare.Load())
	}
	if before = w.current; before != nil {
		w.charge(before, now-w.since)
	}
	if w.current, w.since = to, now; now-w.looked > lookEvery {
		w.look(now)
		w.tell()
	}
	return before
}

// Add charges a step with time that has just passed on another goroutine.
func (w *Stopwatch) Add(c *Count, d time.Duration) { w.charge(c, d) }

func (w *Stopwatch) charge(c *Count, d time.Duration) {
	if c.Time += d; d < Brief {
		c.CPU, w.owed = c.CPU+d, w.owed+d
		return
	}
	before := w.spare
	if w.look(Now()) {
		d = max(min(d, w.spare-before, w.spare-time.Duration(longCPU.Load())), 0)
		longCPU.Add(int64(d))
	}
	c.CPU += d
	w.tell()
}

// look reads the process's CPU time, and reports whether the system tells it.
func (w *Stopwatch) look(now time.Duration) bool {
	used := ProcessorTime()
	w.looked, w.spare, w.owed = now, used-time.Duration(briefCPU.Add(int64(w.owed))), 0
	// Brief stretches can claim too much on a busy machine, and that debt must not pass to later steps.
	if claimed := longCPU.Load(); claimed > int64(w.spare) {
		longCPU.CompareAndSwap(claimed, int64(w.spare))
	}
	spare.Store(int64(w.spare))
	spareAt.Store(int64(now))
	return used > 0
}

// Counts appends them all to dst.
func (w *Stopwatch) Counts(dst []Count) []Count {
	for _, e := range w.counts {
		dst = append(dst, e.Count)
	}
	return dst
}
