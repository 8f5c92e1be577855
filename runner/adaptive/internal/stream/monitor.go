package stream

import (
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/eventtime"
)

// Monitor tells how a run is doing, on any goroutine. The methods that the run calls do nothing on a nil one.
type Monitor struct {
	e      *engine
	mu     sync.Mutex
	status graph.StreamStatus
	last   time.Time // of a checkpoint, or else the start
}

// gauge is what a task last told of itself.
type gauge struct {
	mu sync.Mutex
	eventtime.Gauge
	// since is when a wait began that Blocked does not count yet.
	since time.Time
}

func (m *Monitor) change(f func(*graph.StreamStatus)) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		f(&m.status)
	}
}

func (m *Monitor) checkpointed(bytes int64) {
	m.change(func(s *graph.StreamStatus) {
		s.Checkpoints, s.CheckpointBytes, m.last = s.Checkpoints+1, bytes, time.Now()
	})
}

func (m *Monitor) paused(since time.Time) {
	m.change(func(s *graph.StreamStatus) { s.Pause = max(s.Pause, time.Since(since)) })
}

func (t *task) measure() {
	t.gauge.mu.Lock()
	defer t.gauge.mu.Unlock()
	t.chain.Measure(&t.gauge.Gauge, t.rows, t.Metrics)
}

// wait notes that the task is kept from its input until the result is called.
func (t *task) wait() (done func()) {
	began, g, step := t.e.now(), &t.gauge, t.chain.Stopwatch().Switch(nil)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.since = time.Now()
	return func() {
		t.chain.Stopwatch().Switch(step)
		g.mu.Lock()
		defer g.mu.Unlock()
		t.lag, g.Blocked, g.since = t.lag+t.e.now()-began, g.Blocked+time.Since(g.since), time.Time{}
	}
}

// gauges copies them all, by stage and task.
func (e *engine) gauges() [][]eventtime.Gauge {
	all := make([][]eventtime.Gauge, len(e.stages))
	for t := range e.tasks() {
		t.gauge.mu.Lock()
		g := t.gauge.Clone()
		if !t.gauge.since.IsZero() {
			g.Blocked += time.Since(t.gauge.since)
		}
		t.gauge.mu.Unlock()
		all[t.stage.Index] = append(all[t.stage.Index], g)
	}
	return all
}

// Read returns the status, the value of each metric, and what each step has done.
func (m *Monitor) Read() (*graph.StreamStatus, []graph.MetricValue, []graph.StepReport) {
	m.mu.Lock()
	s := m.status
	s.Age = time.Since(m.last)
	m.mu.Unlock()
	s.StoredBytes = m.e.state.Size()
	gauges := m.e.gauges()
	return &s, m.e.plan.Sum(&s, m.e.job.Outcome, gauges), m.e.plan.Report(m.e.job.Outcome.Report, gauges).Steps
}
