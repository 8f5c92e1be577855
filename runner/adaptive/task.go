package adaptive

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/runner/adaptive/internal/workers"
)

// runTasks runs a lone stage's tasks on a few workers, and a pipelined region's all at once.
func (g *region) runTasks(state *unitState) {
	if len(g.stages) == 1 {
		g.running = g.concurrency(g.stages[0].Parallelism, g.stages[0].Tasks)
	}
	for _, sr := range g.stages {
		if producers := g.producers(sr); producers > 0 {
			sr.Pipe = g.store.NewPipe(producers, sr.Tasks)
			defer context.AfterFunc(g.ctx, func() { sr.Pipe.Fail(context.Cause(g.ctx)) })()
		}
	}
	var wg sync.WaitGroup
	for _, sr := range g.stages {
		var next atomic.Int64
		work := func() {
			for i := int(next.Add(1)) - 1; i < sr.Tasks && !g.stop.Load(); i = int(next.Add(1)) - 1 {
				g.runTask(sr, i)
			}
		}
		switch {
		case g.running == 1:
			work()
		case len(g.stages) == 1 && sr.Parallelism == 0:
			state.workers = workers.Run(max(state.workers, g.firstWorkers), g.running, work)
		default:
			for range min(sr.Tasks, g.running) {
				wg.Go(work)
			}
		}
	}
	wg.Wait()
	if g.stop.Load() {
		g.fail(context.Cause(g.ctx))
	}
}

// producers counts the tasks that send to a stage, once for each pipelined edge.
func (g *region) producers(sr *stageRun) (n int) {
	for _, e := range sr.Inputs {
		if e.Type.IsPipelined() {
			n += g.runOf(e.Result.Stage).Tasks
		}
	}
	return n
}

// runTask runs a task, again if it can be retried alone, and fails the region otherwise.
func (g *region) runTask(sr *stageRun, index int) {
	returned := false
	defer func() {
		// A lone task runs on the scheduler's goroutine, whose end Run reports.
		if !returned && g.running > 1 {
			g.fail(sr.Head.Blame(g.g.Exited()))
		}
	}()
	if err := g.retryTask(sr, index); err != nil {
		g.fail(err)
	}
	returned = true
}

func (g *region) retryTask(sr *stageRun, index int) error {
	var claimed []int // the splits that earlier tries took from the queue
	for attempt := 1; ; attempt++ {
		stopwatch := g.newStopwatch()
		failure := g.tryTask(sr, index, &claimed, stopwatch)
		if failure == nil || g.stop.Load() || !g.retriesAlone(sr) || errors.As(failure, new(*exchange.LostError)) {
			return failure
		}
		if attempt == g.attempts || !retriable(failure) {
			return exhausted{failure}
		}
		stopwatch.TakeBack()
		sr.mu.Lock()
		if sr.Report.Retries++; sr.Pipe != nil {
			for input, rows := range sr.Pipe.Detach(index) {
				sr.Inputs[input].Entry(g.report).LostRows += rows
			}
		}
		sr.mu.Unlock()
		g.watch.retryingTask(sr.Stage, index, failure)
		pause(g.ctx, attempt+1)
	}
}

// retriesAlone reports whether a task's inputs can be reconnected, and its outputs redone.
func (g *region) retriesAlone(sr *stageRun) bool {
	return !stateful(g.unit) &&
		!slices.ContainsFunc(sr.Inputs, func(e *plan.Edge) bool { return !e.Type.IsReconnectable() }) &&
		!slices.ContainsFunc(sr.Outputs, func(r *plan.Result) bool { return r.Type.IsPipelined() })
}

func (g *region) tryTask(sr *stageRun, index int, claimed *[]int, stopwatch *meter.Stopwatch) (err error) {
	start, holders := time.Now(), sr.Holders
	for _, join := range sr.inlined {
		holders += join.Holders
	}
	t := &stage.Task{
		Plan: g.plan, Sizes: g.Sizes, Index: index, Store: g.store, Returned: g.returned, Sources: g.session.Sources, Rounds: g.rounds(),
		NewInfo: func(index, tasks int) graph.Task { return g.newTask(g.scope, index, tasks) },
		Claimed: *claimed, Durable: g.checkpoints != nil, Inlined: g.inlined, Sieves: g.sieves.inForce, Running: g.runOf, Labels: g.labels,
		Stopwatch: stopwatch,
	}
	t.Memory, t.LaneBytes = g.shares(max(g.running, g.turns.tasks), holders)
	defer func() { g.watch.taskFinished(t, start, err) }()
	err = t.Run(&sr.Run)
	if *claimed = t.Claimed; err != nil {
		return err
	}
	for _, out := range t.Outputs {
		owner := sr
		if out.Of != &sr.Run {
			owner = sr.inlined[slices.IndexFunc(sr.inlined, func(join *stageRun) bool { return out.Of == &join.Run })]
		}
		out.Report.Start, out.Report.Duration = start.Sub(g.start), time.Since(start)
		owner.outputs[index], owner.Report.Tasks[index] = out, out.Report
	}
	return nil
}
