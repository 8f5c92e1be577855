package portable

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/detached"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/staging"
	"github.com/millrace/millrace/runner/portable/internal/worker"
)

var errCancelled = errors.New("the run was cancelled")

// find returns a detached run. Without the job server, only the end of a job that the cluster gave up is not seen.
func (r *Runner) find(ctx context.Context, name string) (x *run, disconnect func(), err error) {
	x = &run{Runner: r}
	if x.dir, _, err = staging.Find(ctx, name); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w at %s: one that has ended is removed by attaching to it, cancelling it, or running its job again", detached.ErrUnknown, name)
	}
	if err != nil || r.endpoint == "" {
		return x, func() {}, err
	}
	if err := r.checkAccess(); err != nil {
		return nil, nil, err
	}
	if x.client, err = jobapi.Dial(ctx, r.endpoint, r.access, r.logger); err != nil {
		r.logger.Warn("the job server is not asked about the run", "error", err)
		return x, func() {}, nil
	}
	return x, x.client.Close, nil
}

// standing is whether a detached run has ended, and with what error.
type standing struct {
	*detached.Record
	ended bool
	err   error
}

func (x *run) standing(ctx context.Context) (s standing, err error) {
	before, err := detached.Load(ctx, x.dir)
	if err != nil {
		return s, err
	}
	halted, over := x.dir.Halted(ctx), false
	var jobErr error
	if x.client != nil && !before.Published {
		over, jobErr = x.client.Ended(ctx, before.ID)
	}
	// The job may have passed the run on, or published it, before it ended.
	if s.Record, err = detached.Load(ctx, x.dir); err != nil {
		return s, err
	}
	if s.ended = s.Published || halted || over && s.ID == before.ID; !s.ended || s.Published {
		return s, nil
	}
	s.err = x.whyEnded(ctx, s.ID, jobErr)
	return s, nil
}

// whyEnded returns the error of a detached run that has ended unpublished, given any of its last job.
func (x *run) whyEnded(ctx context.Context, job string, jobErr error) error {
	switch {
	case jobErr != nil:
	case x.dir.Halted(ctx):
		jobErr = errCancelled
	default:
		jobErr = x.cutOff(ctx, job)
	}
	return cause(worker.Failures(ctx, x.dir), jobErr)
}

// Status tells how far a detached run has come. The status has no graph and no times, and its report
// is nil until the run has started.
func (r *Runner) Status(ctx context.Context, name string) (Status, error) {
	if strings.HasSuffix(strings.TrimSuffix(name, "/"), streamDir) {
		return r.streamStatus(ctx, name)
	}
	x, disconnect, err := r.find(ctx, name)
	if err != nil {
		return Status{}, err
	}
	defer disconnect()
	follower := worker.NewFollower(x.dir)
	news := follower.Look(ctx)
	s, err := x.standing(ctx)
	if err == nil && s.Published {
		if x.state, err = worker.Load(ctx, x.dir, s.Job); err == nil {
			news.Progress = &x.state.Progress
		}
	}
	status := Status{Faults: news.Failures, Ended: s.ended, Err: s.err}
	if p := news.Progress; p != nil {
		status.Report, status.Loops, status.Metrics = p.Report, p.Loops, p.Metrics
		status.Stages, _ = stages(*p, follower)
	}
	return status, err
}

// join follows a detached run to its end.
func (r *Runner) join(ctx context.Context, g *graph.Graph) (_ *graph.Outcome, err error) {
	began := time.Now()
	x, disconnect, err := r.find(ctx, r.attach)
	if err != nil {
		return nil, err
	}
	defer disconnect()
	record, err := detached.Load(ctx, x.dir)
	if err != nil {
		return nil, err
	}
	if record.Config.Fingerprint != g.Fingerprint() {
		return nil, fmt.Errorf("the run at %s has another pipeline: attach with its program and arguments", r.attach)
	}
	x.job.Plan = worker.NewPlan(g, record.Config.Tasks)
	x.state = &worker.State{Progress: worker.NoProgress(x.job.Plan)}
	stop := x.follow(ctx, began)
	defer func() { stop(err) }()
	s, err := x.await(ctx, func() bool { return false })
	switch {
	case !s.ended:
		return nil, fmt.Errorf("the detached run goes on: %w", err)
	case err != nil:
		return nil, errors.Join(err, x.stop(ctx, g))
	}
	if x.state, err = worker.Load(ctx, x.dir, s.Job); err != nil {
		return nil, err
	}
	outcome := graph.NewOutcome(g)
	if _, err := worker.Finish(ctx, x.job.Plan, x.dir, x.state, r.memory, outcome); err != nil {
		return nil, err
	}
	outcome.Report.Duration, outcome.Report.MemoryBudget = time.Duration(max(x.state.WaveEnded-x.state.Began, 0)), s.Config.Memory
	if _, err := detached.Claim(ctx, x.dir); err == nil {
		x.closeStaging(ctx, false)
	}
	return outcome, nil
}

// Cancel stops a detached run, and removes what it has staged in the graph's sinks. As after a
// failure, finished work stays for [Resume]. It fails if the run has published its output.
// A stream stops with a savepoint.
func (r *Runner) Cancel(ctx context.Context, g *graph.Graph, name string) error {
	if g.Unbounded() {
		return r.stopStream(ctx, name)
	}
	g, err := batchForm(g)
	if err != nil {
		return err
	}
	x, disconnect, err := r.find(ctx, name)
	if err != nil {
		return err
	}
	defer disconnect()
	return x.stop(ctx, g)
}

// stop halts a detached run, and clears up after it.
func (x *run) stop(ctx context.Context, g *graph.Graph) error {
	if _, err := detached.Load(ctx, x.dir); err != nil {
		return err
	}
	if err := x.dir.Halt(ctx); err != nil {
		return err
	}
	record, err := detached.Claim(ctx, x.dir)
	if err != nil {
		return err
	}
	if record.Published {
		x.dir.Release()
		return fmt.Errorf("the run at %s has finished, and its output is published", x.dir.URL)
	}
	time.Sleep(noticeTime)
	x.committing = record.Committing
	return x.abandon(ctx, g, record.Config.Run)
}

// abandon aborts the released sinks of a run, and gives up its claimed directory.
func (x *run) abandon(ctx context.Context, g *graph.Graph, run string) error {
	ctx = context.WithoutCancel(ctx)
	defer x.closeStaging(ctx, true)
	if !x.dir.Of(x.jobHash(g)) { // its outputs may be others, whose next runs sweep them
		return nil
	}
	session, err := graph.Reclaim(ctx, g, run)
	if err != nil {
		return err
	}
	return session.Abort(ctx)
}
