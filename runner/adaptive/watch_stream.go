package adaptive

import (
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive/internal/stream"
)

// streamWatch sends a stream's events. All its stages run from start to end.
type streamWatch struct {
	config
	g       *graph.Graph
	id      int64
	began   time.Time
	monitor *stream.Monitor
	stop    func()
}

func (w *streamWatch) send(e Event) {
	e.Run, e.Graph, e.Elapsed = w.id, w.g, time.Since(w.began)
	for _, f := range w.observers {
		f(e)
	}
}

// stages sends an event for each stage, and returns a sample.
func (w *streamWatch) stages(e Event) Event {
	status, metrics, steps := w.monitor.Read()
	for _, s := range status.Stages {
		e.Stage, e.Step, e.Rows, e.Duration = s.ID, s.Step, s.Rows, time.Since(w.began)
		w.send(e)
	}
	return Event{Kind: Sampled, Memory: processMemory(), Held: status.StateBytes, Spilled: status.StoredBytes, Metrics: metrics, Stream: status, Steps: steps}
}

func (w *streamWatch) start(plan *graph.Report, m *stream.Monitor) {
	w.id, w.began, w.monitor, plan.MemoryBudget = runSerial.Add(1), time.Now(), m, w.memory
	w.send(Event{Kind: RunStarted, Report: plan})
	w.stages(Event{Kind: StageStarted, Report: plan})
	w.stop = startSampling(func() { w.send(w.stages(Event{Kind: StageProgressed})) })
}

func (w *streamWatch) finish(outcome *graph.Outcome, err error) {
	if w.monitor == nil {
		return
	}
	w.stop()
	w.send(w.stages(Event{Kind: StageFinished, Report: outcome.Report, Err: err}))
	w.send(Event{Kind: RunFinished, Report: outcome.Report, Metrics: outcome.Metrics, Duration: time.Since(w.began), Err: err})
}
