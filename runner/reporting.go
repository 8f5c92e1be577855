package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/observe"
)

const (
	reportSignature = `<script id="record"`
	// reportEvery is how often a run rewrites its report, so that a kill leaves a recent one.
	reportEvery = 10 * time.Second
)

// reporting is a runner that writes or serves a report of each run.
type reporting struct {
	planner
	*observing
	recorded func(observer) planner
}

// Run implements sdk.Runner.
func (r *reporting) Run(ctx context.Context, g *graph.Graph) (_ *graph.Outcome, err error) {
	recorder := r.newRecorder()
	var page *ui
	if r.ui != "" {
		if page, err = serveUI(ctx, r.ui, recorder); err != nil {
			return nil, fmt.Errorf("-ui: %w", err)
		}
		defer page.close()
		fmt.Fprintln(os.Stderr, "millrace: watch the run at", page.url)
	}
	metrics := new(observe.Metrics)
	if r.metrics != "" {
		server, err := serveUI(ctx, r.metrics, metrics)
		if err != nil {
			return nil, fmt.Errorf("-prometheus: %w", err)
		}
		defer server.close()
		fmt.Fprintf(os.Stderr, "millrace: metrics are at %smetrics\n", server.url)
	}
	var working atomic.Bool
	write, err := r.keepReport(ctx, recorder, &working)
	if err != nil {
		return nil, err
	}
	// The last event waits for the run's own error. It may also be only that of a stream's bounded part.
	end := adaptive.Event{Kind: adaptive.RunFinished, Graph: g}
	record := func(e adaptive.Event) {
		if metrics.Record(e); e.Kind == adaptive.RunFinished {
			end = e
			return
		}
		end.Run, end.Report, end.Elapsed = e.Run, cmp.Or(e.Report, end.Report), e.Elapsed
		working.CompareAndSwap(false, e.Kind == adaptive.StageStarted)
		recorder.Record(e)
	}
	start := time.Now()
	outcome, err := r.recorded(record).Run(ctx, g)
	if end.Report == nil { // the graph was refused, or the run was elsewhere
		if end.Report, end.Elapsed = new(graph.Report), time.Since(start); outcome != nil && outcome.Report != nil {
			end.Report, end.Metrics = outcome.Report, outcome.Metrics
		}
		recorder.Record(adaptive.Event{Kind: adaptive.RunStarted, Graph: g, Report: end.Report, Elapsed: end.Elapsed})
	}
	if end.Err = graph.Unblame(ctx, err); r.showElement && elementOf(err) != "" {
		end.Err = errors.Join(errors.New(elementOf(err)), err)
	}
	recorder.Record(end)
	if writeErr := write(); writeErr != nil {
		err = errors.Join(err, writeErr)
	}
	switch {
	case page == nil:
	case r.interruptible && ctx.Err() == nil && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())):
		fmt.Fprintf(os.Stderr, "millrace: the run has ended; its page stays at %s until Ctrl-C\n", page.url)
		<-ctx.Done()
	default:
		page.awaitLastLook()
	}
	return outcome, err
}

func (o *observing) newRecorder() *observe.Recorder {
	title := filepath.Base(os.Args[0])
	if o.sampled {
		title += ", on a sample"
	}
	return observe.NewRecorder(title)
}

// keepReport keeps the file of -report up to date, until the result writes it for the last time. An
// earlier report is replaced at once. A new file waits until work has begun, as it might lie among the input.
func (o *observing) keepReport(ctx context.Context, recorder *observe.Recorder, working *atomic.Bool) (func() error, error) {
	if o.reported = true; o.report == "" {
		return func() error { return nil }, nil
	}
	allowed, err := reserveFile(ctx, "-report", o.report, reportSignature)
	if info, statErr := os.Stat(o.report); err == nil && statErr == nil && info.Size() > 0 {
		err = recorder.WriteFile(o.report)
	}
	if err != nil {
		return nil, err
	}
	var writing sync.WaitGroup
	done := make(chan struct{})
	writing.Go(func() {
		for tick := time.Tick(reportEvery); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			if working.Load() {
				_ = recorder.WriteFile(o.report) // the last write tells of any trouble
			}
		}
	})
	return func() error {
		close(done)
		if writing.Wait(); !allowed() {
			return nil
		}
		return recorder.WriteFile(o.report)
	}, nil
}

// reportUnrun writes the report of a pipeline that failed before it reached the runner, as by a build error.
func (o *observing) reportUnrun(ctx context.Context, failure error) error {
	if o.reported || o.report == "" {
		return failure
	}
	recorder, report := o.newRecorder(), new(graph.Report)
	recorder.Record(adaptive.Event{Kind: adaptive.RunStarted, Graph: new(graph.Graph), Report: report})
	recorder.Record(adaptive.Event{Kind: adaptive.RunFinished, Report: report, Err: failure})
	write, err := o.keepReport(ctx, recorder, new(atomic.Bool))
	if err == nil {
		err = write()
	}
	if err != nil {
		return errors.Join(failure, err)
	}
	return failure
}
