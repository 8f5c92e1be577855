package adaptive

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
)

// stageRun is one run of one stage.
type stageRun struct {
	stage.Run
	sides sideViews
	gauge *gauge // nil unless the run is observed
	// outputs has an entry for each task that has succeeded.
	outputs []*stage.Output
	// inlined are the joins that run inside its tasks, and theirs in turn.
	inlined []*stageRun
	mu      sync.Mutex // guards the report while tasks run
}

// region is one run of the stages of a unit.
type region struct {
	*run
	*scope
	unit   *plan.Unit
	stages []*stageRun
	// running is the most tasks that run at once.
	running int
	// stopwatches has that of each try of each task, under mu.
	mu          sync.Mutex
	stopwatches []*meter.Stopwatch
}

// newStageRun returns a run whose side inputs must be closed, even after an error.
func (r *run) newStageRun(scope *scope, s *plan.Stage) (*stageRun, error) {
	sr := &stageRun{Run: stage.Run{Stage: s, Report: &r.report.Stages[s.ID-1]}}
	sr.Report.Runs++
	sr.Report.Decisions, sr.Report.Join, sr.Report.Resumed = nil, nil, false
	return sr, r.loadSides(scope, sr)
}

// assign decides what a stage's tasks read.
func (g *region) assign(sr *stageRun) (err error) {
	if head := sr.Head; head.Kind == graph.KindSource {
		sr.Tasks = g.sourceTasks(sr.Stage)
		sr.Splits, err = head.Exec.Source.Assign(g.session.Sources[head.ID].Splits, sr.Tasks)
		return err
	}
	a := stage.Assigner{
		Plan: g.plan, Sizes: g.Sizes, Workers: g.parallelism, Join: string(g.join), NoBalancing: g.noBalancing,
		Env: g.planningEnv(g.scope), Input: g.input, Rounds: g.rounds(), Running: g.runOf, Busy: g.run.unit(sr.Unit).busy,
		Share: func(e *plan.Edge) (*operator.JoinTable, error) { return g.sharedTable(g.scope, e) },
	}
	err = a.Assign(&sr.Run)
	for i := 0; i < len(sr.Columns) && err == nil; i++ {
		if e := sr.Inputs[i]; e.Result != nil && e.Result.Unit == nil {
			_, bytes := g.input(e).Size()
			e.Entry(g.report).SavedBytes += bytes
		}
	}
	return err
}

func (r *run) sourceTasks(s *plan.Stage) int {
	return stage.SourceTasks(s, r.session.Sources[s.Head.ID].Splits.Len(), r.parallelism)
}

// runRegion runs all the tasks of a unit whose blocking inputs are complete.
func (r *run) runRegion(ctx context.Context, u *plan.Unit) (err error) {
	g := &region{run: r, unit: u}
	// All-round operators keep their context from round to round.
	if u.Within != nil && stateful(u) {
		g.scope = r.loop.scope
	} else {
		g.scope = newScope(ctx)
		defer g.close()
	}
	defer func() {
		for _, sr := range g.stages {
			g.end(sr, err)
		}
		if u.Within == nil {
			r.tries[u] = g.stopwatches
		}
		r.watch.regionFinished(g, err)
	}()
	for _, earlier := range r.tries[u] {
		earlier.TakeBack()
	}
	for _, s := range u.Stages {
		sr, err := r.newStageRun(g.scope, s)
		if g.stages = append(g.stages, sr); err != nil {
			return err
		}
		if err := s.Head.Guard(func() error { return g.assign(sr) }); err != nil {
			return err
		}
		g.running += sr.Tasks
		r.seat(sr, sr)
	}
	r.watch.regionStarted(g)
	state := r.unit(u)
	r.turns.outside(func() { g.runTasks(state) })
	spilled := r.store.Spilled()
	g.stages[0].Report.SpilledBytes, r.charged = g.stages[0].Report.SpilledBytes+spilled-r.charged, spilled
	if g.err != nil {
		return g.err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return g.commit()
}

// seat gives a stage, and the joins inlined in it, the host's tasks.
func (r *run) seat(host, sr *stageRun) {
	sr.Tasks, sr.outputs = host.Tasks, make([]*stage.Output, host.Tasks)
	sr.Report.Tasks = slices.Grow(sr.Report.Tasks[:0], host.Tasks)[:host.Tasks]
	clear(sr.Report.Tasks)
	for _, result := range sr.Outputs {
		if join := r.joins[result]; join != nil {
			host.inlined = append(host.inlined, join)
			r.seat(host, join)
		}
	}
}

func (g *region) newStopwatch() *meter.Stopwatch {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopwatches = append(g.stopwatches, g.board.Stopwatch())
	return g.stopwatches[len(g.stopwatches)-1]
}

func (g *region) runOf(s *plan.Stage) *stage.Run {
	return &g.stages[slices.Index(g.unit.Stages, s)].Run
}

// commit publishes what the tasks made.
func (g *region) commit() error {
	units := []*plan.Unit{g.unit}
	stages := slices.Clone(g.stages)
	for _, sr := range g.stages {
		for _, join := range sr.inlined {
			units, stages = append(units, join.Unit), append(stages, join)
		}
	}
	for _, u := range units {
		state := g.run.unit(u)
		*state = unitState{metrics: make([]graph.MetricValue, len(g.g.Metrics)), workers: state.workers, done: true}
	}
	made := map[*plan.Result]*sharedResult{}
	for _, sr := range stages {
		state, busy := g.run.unit(sr.Unit), time.Duration(0)
		for i, out := range sr.outputs {
			busy += sr.Report.Tasks[i].Duration
			graph.MergeMetrics(state.metrics, out.Metrics)
			if out.Returned != nil {
				state.returned = append(state.returned, out.Returned)
			}
			for e, n := range out.Moved {
				n.AddTo(e.Entry(g.report))
			}
		}
		state.busy = max(busy, 1)
		for i, result := range sr.Outputs {
			if !result.Type.IsPipelined() && g.inlined[result] == nil {
				made[result] = share(sr.result(i, g.Bits))
			}
		}
		sr.outputs = nil
	}
	err := g.checkpointUnit(g.unit, made)
	for result, h := range made {
		rows, bytes := h.Size()
		for _, e := range result.Readers {
			stage.Volume{Rows: rows, Bytes: bytes}.AddTo(e.Entry(g.report))
		}
		g.publish(result, h)
	}
	return err
}

func (sr *stageRun) result(output, bits int) *exchange.Result {
	result := &exchange.Result{Tasks: make([][]*exchange.Partition, len(sr.outputs)), Bits: bits}
	for i, out := range sr.outputs {
		result.Tasks[i] = out.Partitions[output : output+1]
	}
	return result
}

// end frees what a stage held while it ran, and after a failure what its tasks made.
func (g *region) end(sr *stageRun, err error) {
	if sr.Pipe != nil {
		sr.Pipe.Fail(err)
	}
	g.store.Release(sr.Reserved)
	sr.sides.close()
	for _, s := range append(sr.inlined, sr) {
		for _, out := range s.outputs {
			out.Discard()
		}
		s.outputs = nil
	}
}

// input returns what an edge reads now. A loop's first-round data is empty later.
func (r *run) input(e *plan.Edge) *exchange.Result {
	switch {
	case e.Variable != 0:
		return r.loop.variables[e.Variable-1].Result
	case e.Type.IsPipelined() || r.loop != nil && e.Spent(r.loop.round):
		return new(exchange.Result)
	}
	return r.results[e.Result.ID].Result
}
