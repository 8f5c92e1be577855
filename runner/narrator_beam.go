//go:build beam

package runner

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/portable"
)

// quietAfter is how long a job may stand still before that is said. It is said again at twice the time.
const quietAfter = time.Minute

// narrator turns the statuses of a portable run into the events that observers take.
type narrator struct {
	observers []observer
	warnings  io.Writer
	run       int64
	now       portable.Status
	// told has each stage as it was last told, and since when that has been under way.
	told   []portable.StageStatus
	since  []time.Duration
	rounds []int
	warnAt time.Duration
}

// narrated counts down, to stay clear of the adaptive runner's runs.
var narrated atomic.Int64

func narrate(warnings io.Writer, observers []observer) func(portable.Status) {
	var mu sync.Mutex
	runs := map[*graph.Graph]*narrator{}
	return func(s portable.Status) {
		mu.Lock()
		defer mu.Unlock()
		n := runs[s.Graph]
		if n == nil {
			n = &narrator{
				observers: observers, warnings: warnings, run: narrated.Add(-1), now: s,
				told: make([]portable.StageStatus, len(s.Stages)), since: make([]time.Duration, len(s.Stages)), rounds: make([]int, len(s.Loops)),
			}
			runs[s.Graph] = n
			n.tell(adaptive.Event{Kind: adaptive.RunStarted})
		}
		if n.narrate(s); s.Ended {
			delete(runs, s.Graph)
		}
	}
}

func (n *narrator) tell(e adaptive.Event) {
	if e.Run, e.Graph, e.Report = n.run, n.now.Graph, n.now.Report; e.Elapsed == 0 {
		e.Elapsed = n.now.Elapsed
	}
	for _, o := range n.observers {
		o(e)
	}
}

func (n *narrator) narrate(s portable.Status) {
	n.now = s
	var spilled int64
	for i := range s.Stages {
		n.stage(i)
		spilled += s.Report.Stages[i].SpilledBytes
	}
	for i, loop := range s.Loops {
		for ; n.rounds[i] < len(loop.Rounds); n.rounds[i]++ {
			round := loop.Rounds[n.rounds[i]]
			e := adaptive.Event{Kind: adaptive.RoundFinished, Loop: i + 1, Round: n.rounds[i], Duration: round.Duration, Rows: round.Feedback}
			if e.Round == len(loop.Rounds)-1 {
				e.Ending = loop.Ending
			}
			n.tell(e)
		}
	}
	for _, err := range s.Faults {
		if !graph.IsFinal(err) {
			_, _ = fmt.Fprintln(n.warnings, "millrace: a task failed:", err)
			n.tell(adaptive.Event{Kind: adaptive.Retrying, Stage: n.blame(), Task: -1, Err: err})
		}
	}
	n.warnIfQuiet()
	n.tell(adaptive.Event{Kind: adaptive.Sampled, Spilled: spilled, Metrics: s.Metrics, Stream: s.Stream, Steps: s.Report.Steps})
	if s.Ended {
		n.tell(adaptive.Event{Kind: adaptive.RunFinished, Metrics: s.Metrics, Duration: s.Elapsed, Err: s.Err})
	}
}

// blame returns the first stage that is under way, or else the first of all.
func (n *narrator) blame() int {
	for i, s := range n.now.Stages {
		if s.Tasks > s.Finished {
			return i + 1
		}
	}
	return 1
}

// stage tells what has happened to a stage. Rounds that passed between two statuses are told as one.
func (n *narrator) stage(i int) {
	now, told, report := n.now.Stages[i], &n.told[i], n.now.Report.Stages[i]
	about := func(kind adaptive.EventKind, round int) adaptive.Event {
		return adaptive.Event{Kind: kind, Stage: report.ID, Step: report.Steps[0], Loop: report.Loop, Round: round}
	}
	if now.Runs > told.Runs {
		if told.Tasks == 0 {
			n.tell(about(adaptive.StageStarted, now.Runs-1))
		}
		for t := 0; t < len(report.Tasks) && now.Tasks == 0 && !report.Resumed; t++ {
			e, task := about(adaptive.TaskFinished, now.Runs-1), report.Tasks[t]
			e.Task, e.Rows, e.Bytes, e.Duration, e.Elapsed = t, task.Rows, task.Bytes, task.Duration, task.Start+task.Duration
			n.tell(e)
		}
		e := about(adaptive.StageFinished, now.Runs-1)
		e.Rows, e.Bytes, e.Duration, e.Done = now.Rows-told.Rows, now.Bytes-told.Bytes, now.Duration-told.Duration, 1
		n.tell(e)
		*told = now
		told.Tasks = 0
	}
	if now.Tasks == 0 || now.Runs < told.Runs { // a job that is submitted again goes back
		return
	}
	if told.Tasks == 0 {
		told.Tasks, n.since[i] = now.Tasks, n.now.Elapsed
		n.tell(about(adaptive.StageStarted, now.Round))
	}
	e := about(adaptive.StageProgressed, now.Round)
	if e.Rows, e.Done, e.Duration = now.Reading, float64(now.Finished)/float64(now.Tasks), n.now.Elapsed-n.since[i]; n.now.Ended {
		e.Kind, e.Err = adaptive.StageFinished, n.now.Err
	}
	n.tell(e)
}

func (n *narrator) warnIfQuiet() {
	quiet := n.now.Quiet
	if quiet < quietAfter {
		n.warnAt = quietAfter
	}
	if quiet < n.warnAt {
		return
	}
	n.warnAt = 2 * quiet
	where := "no stage is under way, so the cluster may lack a free slot or a worker"
	if i := n.blame() - 1; len(n.now.Stages) > 0 && n.now.Stages[i].Tasks > 0 {
		s := n.now.Stages[i]
		where = fmt.Sprintf("in stage %d %q, %d of %d tasks have finished and %d more have started", i+1, n.now.Report.Labels(n.now.Report.Stages[i].Steps...), s.Finished, s.Tasks, s.Running)
	}
	_, _ = fmt.Fprintf(n.warnings, "millrace: no row has been read for %v: %s\n", quiet.Round(time.Second), where)
}
