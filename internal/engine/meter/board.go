package meter

import (
	"slices"
	"sync"
)

// Totals sums counts, by node ID.
type Totals []Count

// Add adds counts.
func (t *Totals) Add(counts ...Count) {
	for _, c := range counts {
		for len(*t) <= c.Step {
			*t = append(*t, Count{Step: len(*t)})
		}
		sum := &(*t)[c.Step]
		*sum = Count{c.Step, sum.In + c.In, sum.Out + c.Out, sum.Time + c.Time, sum.CPU + c.CPU, sum.Cut + c.Cut}
	}
}

// Board shows the totals of stopwatches, also of those that are running, to any goroutine.
type Board struct {
	mu     sync.Mutex
	totals Totals
}

// Stopwatch returns a new one, which must be stopped.
func (b *Board) Stopwatch() *Stopwatch { return &Stopwatch{board: b} }

// Read returns a copy of the totals.
func (b *Board) Read() Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.totals)
}

// tell brings the board up to date.
func (w *Stopwatch) tell() {
	if w.board == nil {
		return
	}
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	for _, e := range w.counts {
		now, told := e.Count, e.told
		w.board.totals.Add(Count{now.Step, now.In - told.In, now.Out - told.Out, now.Time - told.Time, now.CPU - told.CPU, now.Cut - told.Cut})
		e.told = now
	}
}

// Stop ends the counting.
func (w *Stopwatch) Stop() {
	w.Switch(nil)
	briefCPU.Add(int64(w.owed))
	w.owed = 0
	w.tell()
}

// TakeBack removes the rows of a stopped task that is to run again. Its time stays spent.
func (w *Stopwatch) TakeBack() {
	for _, e := range w.counts {
		e.Count.In, e.Count.Out, e.Count.Cut = 0, 0, 0
	}
	w.tell()
}
