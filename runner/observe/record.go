package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
)

// recordVersion is the version of the JSON inside a page.
const recordVersion = 2

// A record stays small however long the run. Beyond these limits, tasks and retries are
// only counted, and neighbouring rounds and samples are merged.
const (
	maxLoopSpans = 4000
	maxSpans     = 20000
	maxRetries   = 100
	maxPoints    = 512
)

// record is all that the page shows. Times are in nanoseconds from the start of the run.
type record struct {
	Version int    `json:"version"`
	Title   string `json:"title"`
	// State is "waiting", "running", "succeeded", "failed" or "stopped".
	State   string        `json:"state"`
	Error   string        `json:"error,omitempty"`
	Elapsed time.Duration `json:"elapsed"`
	Budget  int64         `json:"budget"`
	Started time.Time     `json:"started,omitzero"`

	Steps   []graph.StepReport `json:"steps,omitempty"`
	Nodes   []node             `json:"nodes,omitempty"`
	Stages  []stage            `json:"stages,omitempty"`
	Loops   []loop             `json:"loops,omitempty"`
	Metrics []metric           `json:"metrics,omitempty"`

	Spans        []span         `json:"spans,omitempty"`
	OmittedSpans int            `json:"omittedSpans,omitempty"`
	Retries      []retry        `json:"retries,omitempty"`
	RetryCount   int            `json:"retryCount,omitempty"`
	Samples      series[sample] `json:"samples"`

	// Stream is nil in a batch.
	Stream *streamRecord `json:"stream,omitempty"`

	loopSpans int
}

type streamRecord struct {
	*graph.StreamStatus
	streamRates
}

// node is a step, which the page needs to follow an edge through a loop's boundary.
type node struct {
	Name   string     `json:"name"`
	Label  string     `json:"label,omitempty"`
	Kind   graph.Kind `json:"kind"`
	Type   string     `json:"type,omitempty"`
	Inputs []int      `json:"inputs,omitempty"`
}

type stage struct {
	graph.StageReport
	// State is empty until the stage starts.
	State    string             `json:"state,omitempty"`
	Host     int                `json:"host,omitempty"`
	Division *adaptive.Division `json:"division,omitempty"`
	// Rows, Bytes and Time are summed over its finished runs; Reading and Done tell of the current one.
	Rows    int64         `json:"rows"`
	Bytes   int64         `json:"bytes"`
	Time    time.Duration `json:"time"`
	Reading int64         `json:"reading,omitempty"`
	Done    float64       `json:"done,omitempty"`
	Since   time.Duration `json:"since"`
}

// update copies a report that its run will go on changing.
func (s *stage) update(from graph.StageReport) {
	from.Edges, from.Tasks = append(s.Edges[:0], from.Edges...), append(s.Tasks[:0], from.Tasks...)
	if from.Decisions = append(s.Decisions[:0], from.Decisions...); from.Join != nil {
		from.Join = new(*from.Join)
	}
	s.StageReport = from
}

type loop struct {
	Name      string        `json:"name"`
	MaxRounds int           `json:"maxRounds,omitempty"`
	Ending    graph.Ending  `json:"ending,omitempty"`
	Rounds    series[round] `json:"rounds"`
}

// round sums Count rounds, from number First on.
type round struct {
	First    int           `json:"first"`
	Count    int           `json:"count"`
	Start    time.Duration `json:"start"`
	Duration time.Duration `json:"duration"`
	Feedback int64         `json:"feedback"`
}

func (a round) merge(b round) round {
	return round{a.First, a.Count + b.Count, a.Start, a.Duration + b.Duration, a.Feedback + b.Feedback}
}

type sample struct {
	At      time.Duration `json:"at"`
	Memory  int64         `json:"memory"`
	Held    int64         `json:"held"`
	Spilled int64         `json:"spilled"`
	// Rate and Lag are a stream's.
	Rate float64 `json:"rate,omitempty"`
	Lag  int64   `json:"lag,omitempty"`
}

func (a sample) merge(b sample) sample {
	return sample{b.At, max(a.Memory, b.Memory), max(a.Held, b.Held), b.Spilled, b.Rate, max(a.Lag, b.Lag)}
}

// series keeps at most maxPoints points, each of which merges 1<<halvings values.
type series[T any] struct {
	Points          []T `json:"points,omitempty"`
	added, halvings int
}

func (s *series[T]) add(v T, merge func(a, b T) T) {
	if s.added>>s.halvings == maxPoints {
		for i := range maxPoints / 2 {
			s.Points[i] = merge(s.Points[2*i], s.Points[2*i+1])
		}
		s.Points, s.halvings = s.Points[:maxPoints/2], s.halvings+1
	}
	if i := s.added >> s.halvings; i < len(s.Points) {
		s.Points[i] = merge(s.Points[i], v)
	} else {
		s.Points = append(s.Points, v)
	}
	s.added++
}

// metric holds its numbers as strings, because JavaScript would round large ones.
type metric struct {
	graph.Metric
	Count int64 `json:"count,string"`
	Sum   int64 `json:"sum,string"`
	Min   int64 `json:"min,string"`
	Max   int64 `json:"max,string"`
	Last  int64 `json:"last,string"`
	Set   bool  `json:"set,omitempty"`
}

// span is one try of a task.
type span struct {
	Stage    int           `json:"stage"`
	Task     int           `json:"task"`
	Round    int           `json:"round,omitempty"`
	Start    time.Duration `json:"start"`
	Duration time.Duration `json:"duration"`
	Rows     int64         `json:"rows"`
	Failed   bool          `json:"failed,omitempty"`
}

type retry struct {
	At    time.Duration `json:"at"`
	Stage int           `json:"stage"`
	Task  int           `json:"task"`
	Error string        `json:"error"`
}

func (r *record) start(e adaptive.Event) {
	*r = record{Version: recordVersion, Title: r.Title, State: "running", Started: time.Now().Add(-e.Elapsed)}
	for _, n := range e.Graph.Nodes {
		entry := node{Name: n.Path(), Label: n.Label(), Kind: n.Kind}
		for _, in := range n.Inputs {
			entry.Inputs = append(entry.Inputs, in.From.Node)
		}
		if len(n.Outputs) == 1 {
			if entry.Type = n.Outputs[0].Value.Name; n.Outputs[0].Key != nil {
				entry.Type = n.Outputs[0].Key.Name + " → " + entry.Type
			}
		}
		r.Nodes = append(r.Nodes, entry)
	}
	for _, l := range e.Graph.Loops {
		r.Loops = append(r.Loops, loop{Name: l.Name, MaxRounds: l.MaxRounds})
	}
	for _, m := range e.Graph.Metrics {
		r.Metrics = append(r.Metrics, metric{Metric: m})
	}
	r.Stages = make([]stage, len(e.Report.Stages))
	r.updateAll(e.Report)
}

func (r *record) updateAll(report *graph.Report) {
	r.Budget, r.Steps = report.MemoryBudget, slices.Clone(report.Steps)
	for i, s := range report.Stages {
		r.Stages[i].update(s)
	}
}

func outcome(err error) string {
	switch {
	case err == nil:
		return "succeeded"
	case errors.Is(err, context.Canceled) && !errors.As(err, new(*graph.StepError)):
		return "stopped"
	}
	return "failed"
}

func (r *record) add(e adaptive.Event) {
	r.Elapsed = e.Elapsed
	for i, v := range e.Metrics {
		r.Metrics[i] = metric{r.Metrics[i].Metric, v.Count, v.Sum, v.Min, v.Max, v.Last, v.At != 0}
	}
	switch e.Kind {
	case adaptive.StageStarted:
		s := &r.Stages[e.Stage-1]
		s.update(e.Report.Stages[e.Stage-1])
		s.State, s.Host, s.Division, s.Since, s.Done = "running", e.Host, e.Division, e.Elapsed, 0
	case adaptive.StageProgressed:
		r.Stages[e.Stage-1].Reading, r.Stages[e.Stage-1].Done = e.Rows, e.Done
	case adaptive.StageFinished:
		s := &r.Stages[e.Stage-1]
		s.update(e.Report.Stages[e.Stage-1])
		if s.Loop == 0 {
			s.Rows, s.Bytes = 0, 0 // those of a failed try
		}
		s.State, s.Rows, s.Bytes, s.Time, s.Reading = outcome(e.Err), s.Rows+e.Rows, s.Bytes+e.Bytes, s.Time+e.Duration, 0
	case adaptive.TaskFinished:
		if e.Loop != 0 {
			r.loopSpans++
		}
		if len(r.Spans) == maxSpans || e.Loop != 0 && r.loopSpans > maxLoopSpans {
			r.OmittedSpans++
			return
		}
		r.Spans = append(r.Spans, span{e.Stage, e.Task, e.Round, e.Elapsed - e.Duration, e.Duration, e.Rows, e.Err != nil})
	case adaptive.Retrying:
		if r.RetryCount++; r.RetryCount <= maxRetries {
			r.Retries = append(r.Retries, retry{e.Elapsed, e.Stage, e.Task, e.Err.Error()})
		}
		if e.Stage == 0 {
			r.Loops[e.Loop-1].Rounds = series[round]{}
		}
	case adaptive.RoundFinished:
		l := &r.Loops[e.Loop-1]
		l.Ending = e.Ending
		l.Rounds.add(round{e.Round, 1, e.Elapsed - e.Duration, e.Duration, e.Rows}, round.merge)
	case adaptive.Sampled:
		point := sample{At: e.Elapsed, Memory: e.Memory, Held: e.Held, Spilled: e.Spilled}
		if e.Stream != nil {
			r.Stream = cmp.Or(r.Stream, new(streamRecord))
			r.Stream.add(e)
			r.Stream.StreamStatus, point.Rate, point.Lag = e.Stream, r.Stream.Rate, e.Stream.Lag
		}
		if r.Samples.add(point, sample.merge); e.Steps != nil {
			r.Steps = e.Steps
		}
	case adaptive.RunFinished:
		r.updateAll(e.Report)
		if r.State = outcome(e.Err); e.Err != nil {
			r.Error = e.Err.Error()
		}
		for i := range r.Stages {
			if s := &r.Stages[i]; e.Err != nil && (s.State == "running" || s.State == "failed" && r.State == "stopped") {
				s.State = "stopped"
			}
		}
	}
}
