package adaptive

import (
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
)

// watch sends a run's events. It is nil if nobody listens, and its hooks then do nothing.
type watch struct {
	run *run
	id  int64
	// steps holds the name of each stage's head.
	steps   []string
	stop    func()
	hotKeys map[hotPlace]hotKey

	// mu orders the events, and guards what the sampler reads.
	mu      sync.Mutex
	store   *exchange.Store
	gauges  []*gauge
	metrics []graph.MetricValue
}

var runSerial atomic.Int64

// The time between samples doubles from firstSample, so that a short run gets some too.
const firstSample, sampleEvery = 4 * time.Millisecond, 100 * time.Millisecond

func (r *run) startWatch() {
	if len(r.observers) == 0 {
		return
	}
	w := &watch{
		run: r, id: runSerial.Add(1),
		hotKeys: map[hotPlace]hotKey{}, metrics: make([]graph.MetricValue, len(r.g.Metrics)),
	}
	for _, s := range r.plan.Stages {
		w.steps = append(w.steps, s.Head.Path())
	}
	r.watch = w
	w.send(Event{Kind: RunStarted, Report: r.report})
	w.stop = startSampling(w.sample)
}

// startSampling calls f now and then, until the result is called.
func startSampling(f func()) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for wait := firstSample; ; wait = min(2*wait, sampleEvery) {
			select {
			case <-quit:
				return
			case <-time.After(wait):
				f()
			}
		}
	}()
	return func() { close(quit); <-done }
}

func (w *watch) finish(err error) {
	if w == nil {
		return
	}
	w.stop()
	if err == nil {
		w.sumMetrics()
	}
	w.sample()
	w.send(Event{Kind: RunFinished, Report: w.run.report, Metrics: w.metrics, Duration: time.Since(w.run.start), Err: err})
}

func (w *watch) send(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sendLocked(e)
}

func (w *watch) sendLocked(e Event) {
	e.Run, e.Graph, e.Elapsed = w.id, w.run.g, time.Since(w.run.start)
	for _, f := range w.run.observers {
		f(e)
	}
}

// processMemory returns the bytes that the Go runtime has from the system.
func processMemory() int64 {
	mapped := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(mapped)
	return int64(mapped[0].Value.Uint64() - mapped[1].Value.Uint64())
}

func (w *watch) sample() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.gauges {
		w.sendLocked(g.read())
	}
	e := Event{Kind: Sampled, Memory: processMemory(), Metrics: w.metrics, Steps: w.run.plan.StepReports(w.run.board.Read(), false)}
	if w.store != nil {
		e.Held, e.Spilled = w.store.Used(), w.store.Spilled()
	}
	w.sendLocked(e)
}

// sumMetrics totals the metrics of what has finished.
func (w *watch) sumMetrics() {
	if len(w.metrics) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.metrics)
	for _, u := range w.run.plan.Units {
		graph.MergeMetrics(w.metrics, w.run.unit(u).metrics)
	}
	if l := w.run.loop; l != nil {
		graph.MergeMetrics(w.metrics, l.metrics)
	}
}

func (w *watch) about(kind EventKind, s *plan.Stage) Event {
	e := Event{Kind: kind, Stage: s.ID, Step: w.steps[s.ID-1], Loop: s.Loop}
	if s.Loop != 0 && w.run.loop != nil {
		e.Round = w.run.loop.round
	}
	return e
}

// regionStarted gives each stage a gauge, and announces it.
func (w *watch) regionStarted(g *region) {
	if w == nil {
		return
	}
	for _, host := range g.stages {
		w.stageStarted(g, host, nil)
		for _, join := range host.inlined {
			w.stageStarted(g, join, host.gauge)
		}
	}
}

func (w *watch) stageStarted(g *region, sr *stageRun, host *gauge) {
	e := w.about(StageStarted, sr.Stage)
	if host != nil {
		e.Host = host.event.Stage
	}
	sr.gauge = newGauge(g, sr, host, e)
	e.Report, e.Division = g.report, w.division(sr)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.store, w.gauges = g.store, append(w.gauges, sr.gauge)
	w.sendLocked(e)
}

func (w *watch) regionFinished(g *region, err error) {
	if w == nil {
		return
	}
	if err == nil && g.unit.Within == nil {
		w.sumMetrics()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, host := range g.stages {
		w.stageFinished(host, err)
		for _, join := range host.inlined {
			w.stageFinished(join, err)
		}
	}
}

func (w *watch) stageFinished(sr *stageRun, err error) {
	g := sr.gauge
	if g == nil {
		return
	}
	w.gauges = slices.DeleteFunc(w.gauges, func(other *gauge) bool { return other == g })
	e := g.read()
	e.Kind, e.Report, e.Err, e.Spilled = StageFinished, w.run.report, err, sr.Report.SpilledBytes-g.spilled
	if err == nil {
		e.Rows, e.Bytes, e.Done = 0, 0, 1
		for _, t := range sr.Report.Tasks {
			e.Rows, e.Bytes = e.Rows+t.Rows, e.Bytes+t.Bytes
		}
		if g.splits > 0 {
			e.Bytes = g.bytes
		}
	}
	w.sendLocked(e)
}

func (w *watch) taskFinished(t *stage.Task, start time.Time, err error) {
	if w == nil {
		return
	}
	for _, out := range t.Outputs {
		e := w.about(TaskFinished, out.Of.Stage)
		e.Task, e.Rows, e.Bytes, e.Duration, e.Err = t.Index, out.Report.Rows, out.Report.Bytes, time.Since(start), err
		if m := &out.Of.Meters[t.Index]; err != nil {
			m.Rows.Store(0)
			m.Splits.Store(0)
			m.SplitRows.Store(0)
		}
		w.send(e)
	}
}

func (w *watch) retryingTask(s *plan.Stage, task int, err error) {
	if w == nil {
		return
	}
	e := w.about(Retrying, s)
	e.Task, e.Err = task, err
	w.send(e)
}

func (w *watch) retryingUnit(u *plan.Unit, err error) {
	if w != nil && u.Loop != nil {
		w.send(Event{Kind: Retrying, Loop: u.Loop.ID, Task: -1, Err: err})
	}
	for _, s := range u.Stages {
		w.retryingTask(s, -1, err)
	}
}

func (w *watch) roundFinished(l *loopRun, round graph.Round) {
	if w == nil {
		return
	}
	w.sumMetrics()
	w.send(Event{
		Kind: RoundFinished, Loop: l.unit.Loop.ID, Round: l.round,
		Rows: round.Feedback, Duration: round.Duration, Ending: l.outcome.Ending,
	})
}
