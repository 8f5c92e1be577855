package work

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/plan"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// inlineSplits is how many bytes of splits go in a pipeline. The rest are staged.
const inlineSplits = 1 << 20

// Start returns the state in which a run begins, which holds each task's splits.
// With no directory it holds them all itself.
func Start(ctx context.Context, p *plan.Plan, sources map[int]graph.SourcePlan, dir *staging.Dir) (*State, error) {
	state := &State{
		Version: Version, Began: time.Now().UnixNano(), Stored: map[int][]Piece{}, Stages: map[int]*Tally{},
		Metrics: make([]graph.MetricValue, len(p.Graph.Metrics)), Loops: make([]graph.LoopOutcome, len(p.Graph.Loops)),
	}
	s := &store{ctx: ctx, dir: dir, inline: inlineSplits}
	if dir == nil {
		s.inline = math.MaxInt
	}
	defer s.close()
	for _, e := range p.Edges {
		if e.Role != plan.Splits {
			continue
		}
		source := e.Node
		if side := plan.Replica(p.Graph, source); side >= 0 {
			source = plan.Chain(p.Graph, source.Inputs[side].From)[0]
		}
		if err := source.Guard(func() error { return state.assign(s, e, source, sources[source.ID].Splits) }); err != nil {
			return nil, err
		}
	}
	return state, s.commit()
}

func (state *State) assign(s *store, e *plan.Edge, source *graph.Node, splits graph.Vector) error {
	tasks := e.To.Tasks
	assigned, err := source.Exec.Source.Assign(splits, tasks)
	if err != nil {
		return err
	}
	shared := assigned == nil && source.Replicated
	if assigned == nil {
		if shared {
			tasks = 1
		}
		assigned = make([][]int, tasks)
		for i := range splits.Len() {
			assigned[i%tasks] = append(assigned[i%tasks], i)
		}
	}
	enc := newEncoder(e.Schema, tasks, pieceBytes, func(p Piece) (err error) {
		if shared {
			p.Task = everyTask
		}
		p, err = s.persist(p)
		state.Stored[e.ID] = append(state.Stored[e.ID], p)
		return err
	})
	for t, list := range assigned {
		for _, i := range list {
			if err := enc.add(t, graph.Batch{Values: splits}, i); err != nil {
				return err
			}
		}
	}
	return enc.flush()
}

func stateFile(job int) string { return fmt.Sprintf("state-%d.json", job) }

// Resume returns the state that a job left, moves what it tells of that job into
// the outcome, and removes the files that nothing needs any more.
func Resume(ctx context.Context, p *plan.Plan, dir *staging.Dir, job int, outcome *graph.Outcome) (*State, error) {
	data, err := dir.Get(ctx, stateFile(job))
	state := new(State)
	if err == nil {
		err = json.Unmarshal(data, state)
	}
	if err != nil {
		return nil, fmt.Errorf("the job ended well, but its results cannot be read: %w", err)
	}
	if state.Version != Version {
		return nil, fmt.Errorf("the job's results have version %d, and this release reads %d", state.Version, Version)
	}
	for i, l := range state.Loops {
		if len(l.Rounds) > 0 {
			outcome.Loops[i] = graph.LoopOutcome{Ending: l.Ending, Rounds: append(outcome.Loops[i].Rounds, l.Rounds...)}
		}
	}
	for id, t := range state.Stages {
		r := &outcome.Report.Stages[id]
		r.Runs, r.Tasks, r.SpilledBytes = r.Runs+t.Runs, t.Tasks, r.SpilledBytes+t.Spilled
		for i, e := range p.Stages[id].Reported() {
			r.Edges[i].Rows += t.Edges[e.ID].Rows
			r.Edges[i].Bytes += t.Edges[e.ID].Bytes
		}
	}
	clear(state.Loops)
	clear(state.Stages)
	keep := map[string]bool{}
	for _, pieces := range state.Stored {
		for _, piece := range pieces {
			keep[piece.File] = true
		}
	}
	return state, dir.Sweep(ctx, keep)
}

// Finish puts a finished run's results in the outcome, and returns its sinks' receipts.
func Finish(ctx context.Context, p *plan.Plan, dir *staging.Dir, state *State, outcome *graph.Outcome) (map[int]graph.Vector, error) {
	s := &store{ctx: ctx, dir: dir}
	defer s.close()
	outcome.Metrics = state.Metrics
	receipts := map[int]graph.Vector{}
	for _, e := range p.Edges {
		if e.Role != plan.Result {
			continue
		}
		n := e.Node
		err := n.Guard(func() error {
			if n.Kind == graph.KindSink {
				all, err := s.all(e.Schema, state.Stored[e.ID])
				receipts[n.ID] = all.Values
				return err
			}
			return s.scan(e.Schema, state.Stored[e.ID], func(b graph.Batch) error {
				rec, err := e.Schema.Encode(b)
				outcome.Collected[n.ID] = append(outcome.Collected[n.ID], rec)
				return err
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return receipts, nil
}
