package work

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/plan"
)

// State is a run between two phases.
type State struct {
	Version int `json:"version"`
	// Phase is due next, and Round counts the rounds of it that have run.
	Phase int `json:"phase"`
	Round int `json:"round"`
	// Began is when the run began, and Seeded when the last phase did, in Unix nanoseconds.
	Began  int64 `json:"began"`
	Seeded int64 `json:"seeded"`
	// Stored holds the rows of the stored edges.
	Stored  map[int][]Piece     `json:"stored"`
	Metrics []graph.MetricValue `json:"metrics"`
	// Loops and Stages tell of the current job only.
	Loops  []graph.LoopOutcome `json:"loops"`
	Stages map[int]*Tally      `json:"stages"`
}

// Tally tells what a stage did.
type Tally struct {
	Runs    int                `json:"runs"`
	Spilled int64              `json:"spilled,omitempty"`
	Tasks   []graph.TaskReport `json:"tasks"`
	Edges   map[int]Traffic    `json:"edges"`
}

// Traffic is what went over an edge.
type Traffic struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

func count(traffic map[int]Traffic, edge int, t Traffic) {
	traffic[edge] = Traffic{traffic[edge].Rows + t.Rows, traffic[edge].Bytes + t.Bytes}
}

// Report is all that a task leaves behind, apart from what it sent on.
type Report struct {
	Stage     int                 `json:"stage"`
	Task      int                 `json:"task"`
	Stored    map[int][]Piece     `json:"stored,omitempty"`
	Sent      map[int]Traffic     `json:"sent,omitempty"`
	Received  map[int]Traffic     `json:"received,omitempty"`
	Metrics   []graph.MetricValue `json:"metrics,omitempty"`
	Feedback  int64               `json:"feedback,omitempty"`
	Criterion int64               `json:"criterion,omitempty"`
	Spilled   int64               `json:"spilled,omitempty"`
	Began     int64               `json:"began"`
	Took      time.Duration       `json:"took"`
}

// seed starts a task. A task that gets none does not run.
type seed struct {
	Round  int             `json:"round,omitempty"`
	Stored map[int][]Piece `json:"stored,omitempty"`
}

// note is what the step between two phases receives: the state, and each task's report.
type note struct {
	State  *State  `json:"state,omitempty"`
	Report *Report `json:"report,omitempty"`
}

// Emit gives a Beam element.
type Emit func(key, value []byte) error

func (emit Emit) control(key []byte, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return emit(key, message(control, Piece{Data: data}))
}

var noteKey = []byte{0}

// everyTask is the Task of a stored piece that all tasks read.
const everyTask = -1

// seed starts the tasks of a phase, given an output for each of its stages.
func (s *State) seed(phase *plan.Phase, outputs []Emit) error {
	s.Seeded = time.Now().UnixNano()
	for i, stage := range phase.Stages {
		seeds := make([]seed, stage.Tasks)
		for t := range seeds {
			seeds[t] = seed{Round: s.Round, Stored: map[int][]Piece{}}
		}
		for _, e := range stage.In {
			for _, p := range s.Stored[e.ID] {
				readers := seeds
				if !e.Shared() && p.Task != everyTask {
					readers = seeds[p.Task%len(seeds):][:1]
				}
				for _, r := range readers {
					r.Stored[e.ID] = append(r.Stored[e.ID], p)
				}
			}
		}
		for t, sd := range seeds {
			if err := outputs[i].control(key(stage.ID, t), sd); err != nil {
				return err
			}
		}
	}
	return nil
}

// audit makes sure that the runner ran each task once, and delivered each row once.
func audit(p *plan.Plan, phase *plan.Phase, reports []*Report) error {
	slices.SortFunc(reports, func(a, b *Report) int {
		if a.Stage != b.Stage {
			return a.Stage - b.Stage
		}
		return a.Task - b.Task
	})
	sent, received := map[int]Traffic{}, map[int]Traffic{}
	for _, stage := range phase.Stages {
		for t := range stage.Tasks {
			if len(reports) == 0 || reports[0].Stage != stage.ID || reports[0].Task != t {
				return stage.Head().Blame(fmt.Errorf("the Beam runner lost or repeated a task, at task %d", t))
			}
			for id, traffic := range reports[0].Sent {
				count(sent, id, traffic)
			}
			for id, traffic := range reports[0].Received {
				count(received, id, traffic)
			}
			reports = reports[1:]
		}
	}
	if len(reports) > 0 {
		return errors.New("the Beam runner repeated a task")
	}
	for _, e := range p.Edges {
		if e.Stored || e.Role == plan.Foreign {
			continue
		}
		want := sent[e.ID].Rows
		if e.Shared() {
			want *= int64(e.To.Tasks)
		}
		if got := received[e.ID].Rows; got != want {
			return e.Node.Blame(fmt.Errorf("the Beam runner delivered %d rows of the %d that were sent", got, want))
		}
	}
	return nil
}

// advance takes in the reports of the phase that was due.
func (s *State) advance(p *plan.Plan, reports []*Report) error {
	phase := p.Phases[s.Phase]
	if err := audit(p, phase, reports); err != nil {
		return graph.Final(err)
	}
	for _, stage := range phase.Stages {
		for _, e := range stage.In {
			if !e.Replayed {
				delete(s.Stored, e.ID)
			}
		}
		for _, e := range stage.Out {
			if e.Latest {
				delete(s.Stored, e.ID)
			}
		}
	}
	round := graph.Round{Duration: max(time.Duration(time.Now().UnixNano()-s.Seeded), 1)}
	for _, r := range reports {
		for id, pieces := range r.Stored {
			s.Stored[id] = append(s.Stored[id], pieces...)
		}
		graph.MergeMetrics(s.Metrics, r.Metrics)
		round.Feedback += r.Feedback
		round.Criterion += r.Criterion
		s.tally(r)
	}
	if loop := phase.Loop; loop != nil {
		outcome := &s.Loops[loop.ID-1]
		outcome.Rounds = append(outcome.Rounds, round)
		s.Round++
		if outcome.Ending = loop.End(s.Round, round.Feedback, round.Criterion); outcome.Ending == "" {
			return nil
		}
		s.leave(p, phase)
	}
	s.Phase, s.Round = s.Phase+1, 0
	return nil
}

// leave hands a loop's solution sets to their readers, and drops the rest of its data.
func (s *State) leave(p *plan.Plan, phase *plan.Phase) {
	for _, e := range p.Edges {
		if e.Final != nil && e.Final.To.Phase == phase {
			s.Stored[e.ID] = s.Stored[e.Final.ID]
		}
	}
	for _, stage := range phase.Stages {
		for _, e := range stage.In {
			delete(s.Stored, e.ID)
		}
	}
}

func (s *State) tally(r *Report) {
	t := s.Stages[r.Stage]
	if t == nil {
		t = &Tally{Edges: map[int]Traffic{}}
		s.Stages[r.Stage] = t
	}
	if r.Task == 0 {
		t.Runs, t.Tasks = t.Runs+1, nil
	}
	task := graph.TaskReport{Start: time.Duration(r.Began - s.Began), Duration: r.Took}
	for id, traffic := range r.Received {
		count(t.Edges, id, traffic)
		task.Rows, task.Bytes = task.Rows+traffic.Rows, task.Bytes+traffic.Bytes
	}
	t.Tasks, t.Spilled = append(t.Tasks, task), t.Spilled+r.Spilled
}
