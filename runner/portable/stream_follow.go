package portable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build/footprint"
	"github.com/millrace/millrace/internal/engine/eventtime"
	"github.com/millrace/millrace/io/filesystem"
	"github.com/millrace/millrace/runner/portable/internal/flink"
	"github.com/millrace/millrace/runner/portable/internal/jobapi"
	"github.com/millrace/millrace/runner/portable/internal/streaming"
)

// stopTimeout is how long a savepoint is waited for, before the job is cancelled at its last checkpoint.
const stopTimeout = 2 * time.Minute

// follow watches the job until the stream ends, fails or is stopped or, if it detaches, has taken a checkpoint.
func (x *streamRun) follow(ctx context.Context, detach bool) (_ *graph.Outcome, err error) {
	lasting, began, moved := context.WithoutCancel(ctx), time.Now(), time.Now()
	drain, interrupt := graph.Draining(ctx), eventtime.InterruptOf(ctx)
	status, rows, looked := Status{Graph: x.g}, int64(-1), time.Time{}
	defer func() {
		if status.Ended, status.Err, status.Faults = true, err, nil; x.observe != nil && status.Report != nil {
			x.observe(status)
		}
	}()
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, lookEvery/4) {
		over, jobErr := x.over(lasting)
		news := x.Look(lasting, x.plan)
		if time.Since(looked) >= lookEvery || news.Ended {
			looked, status.Elapsed, status.Faults = time.Now(), time.Since(began), nil
			if x.measure(lasting, &status, news); status.Stream.Read != rows || status.Stream.Lag == 0 && rows > 0 {
				rows, moved = status.Stream.Read, time.Now()
			}
			if status.Quiet = time.Since(moved); x.observe != nil {
				x.observe(status)
			}
		}
		select {
		case err := <-x.failed:
			news.Failures = append(news.Failures, err)
		default:
		}
		for _, failure := range news.Failures {
			if x.attempts == 1 || graph.IsFinal(failure) || over {
				return nil, errors.Join(failure, x.halt(lasting, false))
			}
			x.logger.Warn("a task failed, and the cluster may restart the job", "error", failure)
		}
		switch {
		case news.Ended && (over || x.Stable):
			return x.finish(ctx, news, status)
		case over:
			return nil, cmp.Or(jobErr, fmt.Errorf("the job %s has ended before its stream: -resume goes on from its last checkpoint", x.Name))
		case detach && status.Stream.Checkpoints > 0:
			return nil, nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, x.leave(lasting, context.Cause(ctx))
		case <-interrupt.Asked:
			if x.Stable && x.temporary == "" && !interrupt.Drains {
				return nil, x.leave(lasting, context.Canceled)
			}
			interrupt.Asked, err = nil, x.Drain(ctx)
		case <-drain:
			drain, err = nil, x.Drain(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, x.halt(lasting, false))
		}
	}
}

// leave ends a run that was cancelled. One that only attached leaves its job running.
func (x *streamRun) leave(ctx context.Context, why error) error {
	if x.attach != "" {
		return fmt.Errorf("the detached stream goes on: %w", why)
	} else if err := x.halt(ctx, x.temporary == ""); err != nil || !x.Stable || x.temporary != "" {
		return errors.Join(why, err)
	}
	return fmt.Errorf("the stream has stopped, and -resume goes on from %s: %w", cmp.Or(x.From, "its start"), why)
}

// over reports whether the job has ended, and if it failed, why.
func (x *streamRun) over(ctx context.Context) (bool, error) {
	if x.Ended {
		return true, nil
	} else if x.Stable {
		job, err := x.flink.Find(ctx, x.Name)
		switch {
		case job.State == "FAILED":
			return true, fmt.Errorf("%w: %s: %s", jobapi.ErrFailed, x.Name, x.flink.Cause(ctx, job))
		case err != nil || job.ID != "" || x.submitted == nil:
			return err == nil && job.Over(), nil
		}
	}
	return x.client.Ended(ctx, x.submitted.ID)
}

func (x *streamRun) measure(ctx context.Context, s *Status, news *streaming.News) {
	s.Stream, s.Report = &graph.StreamStatus{StoredBytes: news.Stored}, x.plan.Report(x.part.Outcome.Report, news.Gauges)
	s.Metrics, s.Stages = x.plan.Sum(s.Stream, x.part.Outcome, news.Gauges), make([]StageStatus, len(s.Report.Stages))
	s.Report.Duration, s.Report.MemoryBudget = s.Elapsed, x.memory
	for _, stage := range s.Stream.Stages {
		tasks := s.Report.Stages[stage.ID-1].Parallelism
		s.Stages[stage.ID-1] = StageStatus{Tasks: tasks, Running: tasks, Reading: stage.Rows}
	}
	if !x.Stable {
		return
	} else if job, _ := x.flink.Find(ctx, x.Name); job.ID != "" {
		if latest, _ := x.flink.Latest(ctx, job); latest.Path != "" {
			s.Stream.Checkpoints, s.Stream.CheckpointBytes, s.Stream.Age = latest.Count, latest.Bytes, time.Since(time.UnixMilli(latest.At))
		}
	}
}

// halt ends the job, with a savepoint if that is asked for and can be had, and records where the next would start.
func (x *streamRun) halt(ctx context.Context, savepoint bool) error {
	if !x.Stable {
		x.client.Cancel(ctx, x.submitted.ID)
		return nil
	}
	job, err := x.flink.Find(ctx, x.Name)
	for limit := time.Now().Add(stopTimeout); job.ID == "" && err == nil && x.submitted != nil && time.Now().Before(limit); time.Sleep(lookEvery / 4) {
		if over, _ := x.client.Ended(ctx, x.submitted.ID); over { // it never reached Flink
			x.Stopped = true
			return x.Save(ctx)
		}
		job, err = x.flink.Find(ctx, x.Name)
	}
	if err != nil || job.ID == "" {
		return err
	}
	saved := ""
	if savepoint && !job.Over() {
		stopping, cancel := context.WithTimeout(ctx, stopTimeout)
		defer cancel()
		if saved, err = x.flink.Stop(stopping, job, flinkPath(x.Dir, "savepoints")); err != nil {
			x.logger.Warn("no savepoint was taken, so the last checkpoint stands", "error", err)
		}
	}
	if job, err = x.flink.Cancel(ctx, x.Name); err != nil {
		return fmt.Errorf("the job %s may still be running: %w", x.Name, err)
	} else if saved == "" {
		if saved, err = x.lastCheckpoint(ctx, job); err != nil {
			return err
		}
	}
	x.From, x.Stopped = cmp.Or(saved, x.From), true
	return x.Save(ctx)
}

// statsAge is how long Flink's REST API may give the same answer about checkpoints, by default.
const statsAge = 3100 * time.Millisecond

// lastCheckpoint returns the path of that of a job which has ended, or "".
func (x *streamRun) lastCheckpoint(ctx context.Context, job flink.Job) (string, error) {
	time.Sleep(statsAge)
	latest, err := x.flink.Latest(ctx, job)
	return latest.Path, err
}

func (x *streamRun) finish(ctx context.Context, news *streaming.News, status Status) (*graph.Outcome, error) {
	if x.Stable && !x.Ended {
		if _, err := x.flink.Cancel(ctx, x.Name); err != nil {
			return nil, err
		} else if err := x.End(ctx); err != nil {
			return nil, err
		}
	}
	if err := news.Gather(x.g, x.part); err != nil {
		return nil, err
	}
	outcome := x.part.Outcome
	outcome.Report, outcome.Metrics = status.Report, slices.Clone(status.Metrics)
	return outcome, x.part.Commit(ctx, x.part.Receipts)
}

func (r *Runner) detachStream(ctx context.Context, g *graph.Graph) (string, error) {
	if workIfAsked(ctx, g); r.endpoint == "" || r.staging == "" || r.workers == loopback || streaming.Scripted(g) {
		return "", errors.New("a detached stream needs an endpoint, a staging directory, real sources, and process, pool or Docker workers")
	} else if footprint.Of(ctx) == nil {
		ctx = footprint.New(ctx)
	}
	if _, err := r.runStream(ctx, g, true); err != nil {
		return "", err
	}
	return absolute(filesystem.Join(r.staging, streamDir))
}

func (r *Runner) findStream(ctx context.Context, name string) (x *streamRun, err error) {
	x = &streamRun{run: run{Runner: r}}
	if r.flink == "" {
		return nil, errors.New("a stream is reached through Flink's REST API: give -flink (portable.Flink)")
	} else if x.Stream, err = streaming.Open(ctx, name); err == nil && x.Job == "" {
		err = fmt.Errorf("there is no stream at %s", name)
	}
	return x, err
}

func (r *Runner) stopStream(ctx context.Context, name string) error {
	x, err := r.findStream(ctx, name)
	if err != nil || x.Ended {
		return err
	}
	return x.halt(ctx, true)
}

func (r *Runner) streamStatus(ctx context.Context, name string) (s Status, err error) {
	x, err := r.findStream(ctx, name)
	if err != nil {
		return s, err
	} else if s.Ended, s.Err = x.over(ctx); s.Ended && !x.Ended && s.Err == nil {
		s.Err = errors.New("the stream is stopped, and can be resumed")
	}
	return s, nil
}
