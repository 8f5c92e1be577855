package portable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/harness"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/lower"
	"github.com/millrace/millrace/runner/portable/internal/prism"
	"github.com/millrace/millrace/runner/portable/internal/staging"
	"github.com/millrace/millrace/runner/portable/internal/worker"
)

// drainTimeout is how long workers in this process outlast their run, and answer each bundle with
// nothing. Beam's job server does not pass a cancellation on to a Flink cluster, and a task
// there may wait for ever for a worker that has gone.
const drainTimeout = 30 * time.Second

// noticeTime lets tasks see that their run is halted, before sinks clean up after them.
const noticeTime = staging.PollInterval * 3 / 2

// run is the submitter's side of one run.
type run struct {
	*Runner
	client *jobapi.Client
	dir    *staging.Dir
	// temporary is the staging directory's parent, if the run made that.
	temporary string
	// committing says that some sinks may have committed, which a resumed run must know.
	committing bool
	job        lower.Job
	state      *worker.State
	outcome    *graph.Outcome
	// local is the worker in this process, if there is one.
	local *worker.Worker

	mu       sync.Mutex
	failures []error // of the local worker
}

func (r *Runner) submit(ctx context.Context, g *graph.Graph) (_ *graph.Outcome, err error) {
	began := time.Now()
	x := &run{Runner: r, outcome: graph.NewOutcome(g)}
	disconnect, err := x.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer disconnect()
	session, err := x.begin(ctx, g, false)
	if err != nil {
		return nil, err
	}
	defer func() { x.closeStaging(ctx, err != nil) }()
	stop := x.follow(ctx, began)
	defer func() { stop(err) }()
	receipts, err := x.execute(ctx, g)
	if err == nil {
		x.committing, err = len(receipts) > 1, session.Commit(ctx, receipts)
	}
	if err != nil {
		return nil, errors.Join(graph.Unblame(ctx, err), session.Abort(ctx))
	}
	x.outcome.Report.Duration, x.outcome.Report.MemoryBudget = time.Since(began), r.memory
	return x.outcome, nil
}

// begin plans the run, begins its sinks and opens its staging directory.
func (x *run) begin(ctx context.Context, g *graph.Graph, detached bool) (*graph.Session, error) {
	if err := x.checkNoTwin(ctx, g); err != nil {
		return nil, err
	}
	session, err := graph.Begin(ctx, g, x.hint())
	if err != nil {
		return nil, err
	}
	x.job = lower.Job{Number: 1, Config: x.config(g), Plan: worker.NewPlan(g, x.hint()), Artifacts: new(jobapi.Artifacts)}
	c := &x.job.Config
	c.Run, c.Detached, c.Observed = session.Run, detached, c.Observed || detached
	if err := x.openStaging(ctx, session); err != nil {
		return nil, errors.Join(err, session.Abort(ctx))
	}
	return session, nil
}

// connect reaches the job server, having started it if it is the embedded one.
func (x *run) connect(ctx context.Context) (disconnect func(), err error) {
	address, stop := x.endpoint, func() {}
	if x.workers == pool && isLocal(address) {
		if err := jobapi.Probe(ctx, x.target); err != nil {
			return nil, fmt.Errorf("no worker pool answers at %q: start this program there as one: %w", x.target, err)
		}
	}
	if address == "" {
		server, err := prism.Start(0, x.logger)
		if err != nil {
			return nil, err
		}
		address, stop = server.Address, server.Stop
	}
	if x.client, err = jobapi.Dial(ctx, address, x.access, x.logger); err != nil {
		stop()
		return nil, err
	}
	return func() { x.client.Close(); stop() }, nil
}

// execute runs the jobs. When it returns, no task in this process is running.
func (x *run) execute(ctx context.Context, g *graph.Graph) (_ map[int]graph.Vector, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ownPool := ""
	if x.workers == loopback {
		lis, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		x.local = worker.NewLocalWorker(ctx, g, func(err error) {
			x.mu.Lock()
			defer x.mu.Unlock()
			if x.failures = append(x.failures, err); graph.IsFinal(err) {
				cancel(err)
			}
		})
		ownPool = lis.Addr().String()
		defer harness.StartPool(ctx, lis, x.local, x.logger).Stop()
	}
	if x.job.Environment, err = x.environment(ownPool, x.job.Artifacts); err != nil {
		return nil, err
	}
	if err := x.jobs(ctx); err != nil {
		return nil, err
	}
	return worker.Finish(ctx, x.job.Plan, x.dir, x.state, x.memory, x.outcome)
}

func (x *run) jobs(ctx context.Context) error {
	options, err := x.pipelineOptions()
	if err != nil {
		return err
	}
	job := &x.job
	if err := checkAhead(ctx, *job, x.jobStages); err != nil {
		return err
	}
	for attempt := 1; x.state.Wave < len(job.Plan.Waves); job.Number++ {
		job.Waves, _ = job.Plan.Job(x.state.Wave, x.state.Round, x.jobStages)
		pipeline, err := lower.Pipeline(ctx, *job)
		if err != nil {
			return err
		}
		// A worker halts the run after a final error, which the cluster might go on retrying.
		running, release, err := x.dir.Watch(ctx)
		if err != nil {
			return x.explain(ctx, err)
		}
		submitted := &jobapi.Job{Name: x.name, Pipeline: pipeline, Options: options, Artifacts: job.Artifacts}
		if x.local != nil {
			submitted.Drain = drainTimeout
		}
		err = x.client.Run(running, submitted)
		release()
		var state *worker.State
		if err == nil && ctx.Err() == nil {
			state, err = worker.After(ctx, x.dir, job.Number)
		}
		if errors.Is(err, worker.ErrNoState) {
			err = x.cutOff(ctx, submitted.ID)
		}
		switch {
		case errors.Is(err, jobapi.ErrFailed) && ctx.Err() == nil && attempt < x.attempts:
			// Nothing of a failed job counts, so the next starts from the same state.
			x.logger.Warn("job failed, and is submitted again", "attempt", attempt, "error", err)
			attempt++
			continue
		case err != nil || ctx.Err() != nil:
			return x.explain(ctx, err)
		}
		attempt, job.From, x.state = 1, job.Number, state
	}
	return nil
}

// cutOff returns the error of a job that ended well and left nothing.
func (x *run) cutOff(ctx context.Context, id string) error {
	causes := x.client.Counters(ctx, id, harness.CutOffCounters)
	return fmt.Errorf("%w: %w %s, which must be on a store that all share, with credentials in each worker's environment: %s",
		jobapi.ErrFailed, worker.ErrNoState, x.dir.URL, cmp.Or(strings.Join(causes, "; "), "the cluster's log has the cause"))
}

// checkAhead lowers what the first job leaves for later, so that a transform that
// cannot be expanded stops the run before any work.
func checkAhead(ctx context.Context, job lower.Job, maxStages int) error {
	first, last := job.Plan.Job(0, 0, maxStages)
	if last {
		return nil
	}
	job.Waves = job.Plan.Waves[first[len(first)-1].ID+1:]
	_, err := lower.Pipeline(ctx, job)
	return err
}

// explain stops the tasks of a job that did not succeed, and finds the reason.
func (x *run) explain(ctx context.Context, jobErr error) error {
	var failures []error
	if x.local == nil {
		ctx := context.WithoutCancel(ctx)
		if x.dir.Halt(ctx) == nil {
			time.Sleep(noticeTime)
		}
		failures = worker.Failures(ctx, x.dir)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return cause(append(failures, x.failures...), jobErr)
}

// cause picks, among the errors that workers met, the one that ended a job.
func cause(failures []error, jobErr error) error {
	for _, err := range failures {
		if graph.IsFinal(err) {
			return err
		}
	}
	for _, err := range failures {
		if line, _, _ := strings.Cut(err.Error(), "\n"); strings.Contains(jobErr.Error(), line) {
			return err
		}
	}
	return errors.Join(append(failures[:min(len(failures), 1)], jobErr)...)
}
