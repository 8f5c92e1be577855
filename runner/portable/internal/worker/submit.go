package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

// Start stages the state in which a run begins, as that of job 0. It holds each task's splits.
func Start(ctx context.Context, p *Plan, sources map[int]graph.SourcePlan, dir *staging.Dir) (*State, error) {
	state := &State{
		Version: Version, Began: time.Now().UnixNano(), Results: map[int]exchange.Index{}, Steps: map[int]exchange.Index{},
		Progress: NoProgress(p),
	}
	for _, s := range p.Stages {
		for _, n := range p.Nodes(s) {
			if _, staged := state.Steps[n.ID]; n.Kind != graph.KindSource || staged {
				continue
			}
			if err := n.Guard(func() error { return state.stageSplits(p, dir.Store(ctx, p.BatchRows), s, n, sources[n.ID].Splits) }); err != nil {
				return nil, err
			}
		}
	}
	return state, state.save(ctx, dir, stateFile(0))
}

// stageSplits gives each task its splits. All tasks share those of a replicated source.
func (s *State) stageSplits(p *Plan, store *exchange.Store, in *plan.Stage, source *graph.Node, splits graph.Vector) (err error) {
	var assigned [][]int
	tasks := 1
	if !source.Replicated {
		tasks = stage.SourceTasks(in, splits.Len(), p.Tasks)
		if assigned, err = source.Exec.Source.Assign(splits, tasks); err != nil {
			return err
		}
	}
	if assigned == nil {
		assigned = make([][]int, tasks)
		for i := range splits.Len() {
			assigned[i%tasks] = append(assigned[i%tasks], i)
		}
	}
	f, part := p.Formats[source.ID].Partials, store.NewPartition()
	w, one := store.NewWriter(f, exchange.Layout{Lanes: tasks, ChunkBytes: p.ChunkBytes}, part.Add), f.New()
	for task, list := range assigned {
		for i := 0; i < len(list) && err == nil; i++ {
			one.Values.View(splits, list[i], list[i]+1)
			err = w.Write(task, one)
		}
	}
	if err := errors.Join(err, w.Flush(), part.Close(false)); err != nil {
		return err
	}
	all, x := part.Index(p.AllFormats), exchange.Index{Tasks: make([][]exchange.PartitionIndex, tasks)}
	for _, e := range all.Chunks {
		x.Tasks[e.Lane()] = append(x.Tasks[e.Lane()], exchange.PartitionIndex{File: all.File, Lanes: e.Lane() + 1, Chunks: []exchange.Entry{e}})
	}
	s.Steps[source.ID] = x
	return nil
}

// Finish puts a finished run's results in the outcome, and returns its sinks' receipts.
// Collected rows beyond that much memory go to a temporary file. With no outcome, they are not read.
func Finish(ctx context.Context, p *Plan, dir *staging.Dir, state *State, memory int64, outcome *graph.Outcome) (receipts map[int]graph.Vector, err error) {
	returned := map[int]exchange.Bucket{}
	for id, x := range state.Steps {
		if p.Formats[id].Returns != nil && (outcome != nil || p.Graph.Nodes[id].Kind == graph.KindSink) {
			returned[id] = dir.Store(ctx, p.BatchRows).Open(dir.Path(), x, p.AllFormats).All()
		}
	}
	outcome = cmp.Or(outcome, graph.NewOutcome(p.Graph))
	outcome.Metrics, outcome.Loops, outcome.Report = state.Metrics, state.Loops, state.Report
	outcome.Report.Steps = p.StepReports(state.Counts, true)
	err = withLocalStore(ctx, p, memory, func(local *exchange.Store) (err error) {
		receipts, err = stage.Return(p.Plan, local, returned, outcome)
		return err
	})
	return receipts, err
}
