package adaptive

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/internal/storage/outbox"
	"github.com/millrace/millrace/internal/storage/workdir"
)

// run is the scheduler of one run. Only tasks run concurrently; all else happens on
// one goroutine at a time.
type run struct {
	config
	g       *graph.Graph
	plan    *plan.Plan
	session *graph.Session

	files
	progress
	reporting
	estimates   estimates
	sieves      sieves
	turns       turns
	checkpoints *checkpoints // nil without a work directory
}

// progress is how far a run has come.
type progress struct {
	// results holds, by ID, the blocking results that exist.
	results []*sharedResult
	units   map[*plan.Unit]*unitState
	// inlined and joins hold, for a result that is not to be written, the join that takes its rows instead.
	inlined map[*plan.Result]*stage.Run
	joins   map[*plan.Result]*stageRun
	loop    *loopRun // nil outside a loop
}

// reporting is what a run tells of itself.
type reporting struct {
	start  time.Time
	report *graph.Report
	watch  *watch
	labels *stage.Labels
	board  meter.Board
	// tries holds the stopwatches of each unit's latest run, outside loops.
	tries map[*plan.Unit][]*meter.Stopwatch
	// charged is the spilled bytes that are in some stage's report.
	charged int64
}

func newRun(ctx context.Context, c config, p *plan.Plan) *run {
	r := &run{
		config: c, g: p.Graph, plan: p,
		progress: progress{
			results: make([]*sharedResult, len(p.Results)), units: map[*plan.Unit]*unitState{},
			inlined: map[*plan.Result]*stage.Run{}, joins: map[*plan.Result]*stageRun{},
		},
		reporting: reporting{start: time.Now(), report: p.Report(), labels: stage.NewLabels(ctx, p), tries: map[*plan.Unit][]*meter.Stopwatch{}},
		sieves:    sieves{of: map[*plan.Unit]*sieve{}},
	}
	r.report.MemoryBudget = c.memory
	return r
}

// open readies the files, and any checkpoints, once the sources are planned.
func (r *run) open(ctx context.Context) error {
	r.estimates = estimates{g: r.g, sources: r.session.Sources, units: map[*plan.Unit]int64{}}
	disk, root, err := workdir.LookUp(ctx, cmp.Or(r.workDir, r.spillDir))
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if r.files.open(ctx, disk, root, r.session.Run, &r.config); r.workDir == "" {
		return nil
	}
	return r.openCheckpoints(ctx, disk, root)
}

func (r *run) newTask(s *scope, index, tasks int) graph.Task {
	t := graph.Task{
		Context: outbox.WithScratch(s.ctx, r.store.NewFile), Stop: &s.stop, Index: index, Parallelism: tasks, Run: r.session.Run,
		Attempt: strconv.FormatInt(r.serial.Add(1), 10), BatchRows: r.BatchRows,
		Metrics: make([]graph.MetricValue, len(r.g.Metrics)),
	}
	if r.loop != nil {
		t.Round = r.loop.round
	}
	return t
}

// planningEnv is for operators that run while a stage is being assigned.
func (r *run) planningEnv(s *scope) operator.Env {
	task := r.newTask(s, 0, 1)
	memory, chunk := r.shares(1, 1)
	return operator.Env{Task: &task, Store: r.store, Memory: memory, ChunkBytes: chunk}
}

// commit fills the outcome from the units, and commits the sinks.
func (r *run) commit(ctx context.Context, outcome *graph.Outcome) error {
	returned := map[int]exchange.Bucket{}
	for _, u := range r.plan.Units {
		state := r.unit(u)
		graph.MergeMetrics(outcome.Metrics, state.metrics)
		if u.Loop != nil {
			outcome.Loops[u.Loop.ID-1] = state.loop
		}
		for _, byNode := range state.returned {
			for id, p := range byNode {
				returned[id] = append(returned[id], p.All()...)
			}
		}
	}
	receipts, err := stage.Return(r.plan, r.returned, returned, outcome)
	if err != nil {
		return err
	}
	if r.checkpoints != nil && len(receipts) > 1 { // if only some sinks commit, a resumed run needs its origin
		r.checkpoints.any = true
	}
	return r.session.Commit(ctx, receipts)
}
