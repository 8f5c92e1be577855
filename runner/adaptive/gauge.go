package adaptive

import (
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
)

// meter is how far one task has read. Only that task writes it, once for each batch,
// and it fills a cache line so that tasks share none. A nil meter counts nothing.
type meter struct {
	rows, splits atomic.Int64
	// splitRows is the rows of the splits that are finished.
	splitRows atomic.Int64
	_         [104]byte
}

func (m *meter) reached(rows int64) {
	if m != nil {
		m.rows.Store(rows)
	}
}

func (m *meter) finishedSplit() {
	if m != nil {
		m.splitRows.Store(m.rows.Load())
		m.splits.Add(1)
	}
}

// counter returns what operators add the rows that they read to.
func (m *meter) counter() *atomic.Int64 {
	if m == nil {
		return nil
	}
	return &m.rows
}

// gauge estimates the progress of one run of a stage from its tasks' meters.
type gauge struct {
	meters []meter
	// host is the gauge of the stage whose tasks run this one, if any.
	host  *gauge
	start time.Time
	// rows and bytes are those of the whole input, or 0 if unknown. Only a source has splits.
	rows, bytes, splits int64
	// spilled is what the stage's earlier runs spilled.
	spilled int64
	// event is the latest reading.
	event Event
}

func newGauge(r *region, sr *stageRun, host *gauge, about Event) *gauge {
	g := &gauge{meters: make([]meter, sr.tasks), host: host, start: time.Now(), spilled: sr.report.SpilledBytes, event: about}
	g.event.Kind = StageProgressed
	if sr.Head.Kind == graph.KindSource {
		source := r.session.Sources[sr.Head.ID]
		g.rows, g.bytes, g.splits = source.Rows, source.Bytes, int64(source.Splits.Len())
	} else if !sr.pipelined() {
		for _, work := range sr.work {
			for _, p := range work {
				for _, b := range p.buckets {
					g.rows, g.bytes = g.rows+b.Rows(), g.bytes+b.Bytes()
				}
			}
		}
	}
	return g
}

func (g *gauge) meter(task int) *meter {
	if g == nil {
		return nil
	}
	return &g.meters[task]
}

// read returns the stage's progress, which never goes back.
func (g *gauge) read() Event {
	var rows, splits, splitRows int64
	for i := range g.meters {
		m := &g.meters[i]
		rows, splits, splitRows = rows+m.rows.Load(), splits+m.splits.Load(), splitRows+m.splitRows.Load()
	}
	var done float64
	switch {
	case g.host != nil:
		done = g.host.event.Done
	case g.rows > 0:
		if g.splits == 0 {
			rows = min(rows, g.rows) // an operator that spills reads its rows twice
		}
		done = float64(rows) / float64(g.rows)
	case splits > 0:
		// The splits being read are taken to be like those that are finished.
		reading := min(float64(rows-splitRows)*float64(splits)/float64(max(splitRows, 1)), float64(len(g.meters)))
		done = (float64(splits) + max(reading, 0)) / float64(g.splits)
	}
	e := &g.event
	e.Rows, e.Done, e.Duration = max(e.Rows, rows), max(e.Done, min(done, 1)), time.Since(g.start)
	e.Bytes = int64(e.Done * float64(g.bytes))
	return *e
}
