package portable

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/runner/portable/internal/worker"
)

// Status is how far a run has come. What it points to must not be changed.
type Status struct {
	// Graph is what runs.
	Graph   *graph.Graph
	Elapsed time.Duration
	// Report, Loops and Metrics tell of the stages and rounds that have finished, and the report's Steps also of running tasks.
	Report  *graph.Report
	Loops   []graph.LoopOutcome
	Metrics []graph.MetricValue
	// Stages has an entry for each of the report's.
	Stages []StageStatus
	// Stream is nil in a batch. Its stages come last in the report.
	Stream *graph.StreamStatus
	// Faults are the errors that workers have met since the last status. Their tasks may be tried again.
	Faults []error
	// Quiet is how long it is since any task read a row or finished.
	Quiet time.Duration
	// Ended marks the last status, which has the run's error.
	Ended bool
	Err   error
}

// StageStatus is how far a stage has come.
type StageStatus struct {
	// Runs counts how often it has finished. Those runs read Rows and Bytes, and took Duration.
	Runs        int
	Rows, Bytes int64
	Duration    time.Duration
	// Tasks is 0 unless it is under way, in that Round. Of the tasks, Running have been at work for
	// some seconds and Finished are done. They have read Reading rows.
	Tasks, Round, Running, Finished int
	Reading                         int64
}

// lookEvery is how often an observed run reads its workers' news.
const lookEvery = time.Second

// follow tells the observer of the run, until stop is called with its error.
func (x *run) follow(ctx context.Context, began time.Time) (stop func(error)) {
	if x.observe == nil {
		return func(error) {}
	}
	follower, progress, moved := worker.NewFollower(x.dir), x.state.Progress, began
	p := x.job.Plan
	tell := func(news worker.News, ended bool, err error) {
		if news.Moved {
			moved = time.Now()
		}
		if news.Progress != nil {
			progress = *news.Progress
		}
		// A job that ends well takes its news with it, and leaves a state.
		if ended && (err == nil || x.state.Runs() > progress.Runs()) {
			progress = x.state.Progress
		}
		all, counts := stages(progress, follower)
		report := *progress.Report
		report.MemoryBudget, report.Steps = x.memory, p.StepReports(counts, ended && err == nil)
		x.observe(Status{
			Graph: p.Graph, Elapsed: time.Since(began), Report: &report, Loops: progress.Loops, Metrics: progress.Metrics,
			Stages: all, Faults: news.Failures, Quiet: time.Since(moved), Ended: ended, Err: err,
		})
	}
	tell(worker.News{}, false, nil)
	looking, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		for tick := time.Tick(lookEvery); ; {
			select {
			case <-looking.Done():
				return
			case <-tick:
				tell(follower.Look(looking), false, nil)
			}
		}
	})
	return func(err error) {
		cancel()
		following.Wait()
		tell(follower.Look(context.WithoutCancel(ctx)), true, err)
	}
}

// stages also returns what each step has done, with the tasks that are running.
func stages(progress worker.Progress, follower *worker.Follower) ([]StageStatus, meter.Totals) {
	all, counts := make([]StageStatus, len(progress.Totals)), slices.Clone(progress.Counts)
	for i, total := range progress.Totals {
		all[i] = StageStatus{Runs: total.Runs, Rows: total.Rows, Bytes: total.Bytes, Duration: total.Duration}
		if told := progress.Report.Stages[i]; told.Runs > total.Runs {
			all[i].Tasks, all[i].Round = len(told.Tasks), progress.Round
		}
	}
	for _, b := range follower.Beats {
		s := &all[b.Stage-1]
		if s.Tasks == 0 || b.Round != s.Round {
			continue
		}
		counts.Add(b.Counts...)
		if s.Reading += b.Rows; b.Finished {
			s.Finished++
		} else {
			s.Running++
		}
	}
	return all, counts
}
