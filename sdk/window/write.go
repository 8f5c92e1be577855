package window

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

// Sink is an output that takes a window at a time, and shows each whole or not at
// all. A receipt, of an encodable type R, stands for a staged window.
//
// Stage may be called in another process than the other methods.
type Sink[T, R any] interface {
	// Begin checks the destination and claims it, before any work. It leaves
	// alone what earlier runs staged.
	Begin(ctx context.Context) error
	// Stage writes a window out of sight. Tasks call it concurrently, and after a
	// failure perhaps again for the same window, with another task.Attempt.
	Stage(ctx context.Context, task sdk.TaskInfo, w Window, elements sdk.Group[T]) (R, error)
	// Publish shows the windows. After a crash it gets some receipts again, and
	// must pass over those that it has published.
	Publish(ctx context.Context, receipts []R) error
	// End gives up the claim. It also removes all that is staged, unless keep says
	// that a resumed run may need it.
	End(ctx context.Context, keep bool) error
}

// Write sends each window's elements to a sink once the window has expired: those of
// all its panes or, if they accumulate, of the last. A window with none is left out, and
// sessions must have been merged by a grouping. The windows of a bounded
// collection are published when the run has succeeded. Those of an unbounded one
// are published as they come or, if the runner keeps checkpoints, with the next
// one, and then exactly once.
func Write[T, R any](c sdk.Collection[T], sink Sink[T, R]) (step sdk.Step) {
	receipt, err := graph.TypeOf[[]R]()
	if err != nil {
		err = fmt.Errorf("the receipt type: %w", err)
	} else if sink == nil {
		err = errors.New("the sink is nil")
	}
	scope := build.Unwrap(c).B.Composite("WriteWindows", func() {
		whole := build.Wrap[sdk.Collection[T]](build.Add(build.Step{
			Node: graph.Node{
				Kind: graph.KindWindow, Name: "AtExpiry",
				Time: &graph.TimeSpec{Windowing: &graph.Windowing{Trigger: new(graph.Trigger)}},
			},
			Inputs: []build.Ref{build.Unwrap(c)}, Outputs: build.Same,
		}))
		keyed := sdk.FromPairs(sdk.Do(whole, func(ctx *sdk.Context, v T, emit func(sdk.KV[Window, T])) error {
			emit(sdk.KV[Window, T]{Key: ctx.Window(), Value: v})
			return nil
		}).Named("ByWindow"))
		step = build.Wrap[sdk.Step](build.Add(build.Step{
			Node:   graph.Node{Kind: graph.KindSink, Name: "Write", Exec: graph.Exec{Sink: &rolling[T, R]{sink: sink, receipt: receipt}, Location: build.LocationOf(sink)}},
			Inputs: []build.Ref{build.Unwrap(sdk.Pairs(sdk.GroupByKey(keyed)))}, About: build.Describe(sink), Err: err,
		}))
	})
	scope.Gives(build.Unwrap(step))
	return step
}

// rolling is the executable of a Sink. The receipt of a writer is those of its windows.
type rolling[T, R any] struct {
	sink    Sink[T, R]
	receipt *graph.Type
	// publishing keeps calls of Publish apart.
	publishing sync.Mutex
}

func (s *rolling[T, R]) ReceiptType() *graph.Type                  { return s.receipt }
func (s *rolling[T, R]) Abort(ctx context.Context, _ string) error { return s.sink.End(ctx, false) }
func (s *rolling[T, R]) Suspend(ctx context.Context) error         { return s.sink.End(ctx, true) }

func (s *rolling[T, R]) Begin(ctx context.Context, run string) error {
	if files, ok := s.sink.(interface{ Expect(run string) }); ok {
		files.Expect(run)
	}
	return s.sink.Begin(ctx)
}

func (s *rolling[T, R]) Release(ctx context.Context, _ string) error { return s.Suspend(ctx) }

func (s *rolling[T, R]) Reclaim(ctx context.Context, run string) (bool, error) {
	return false, s.Begin(ctx, run)
}

func (s *rolling[T, R]) Publish(ctx context.Context, _ graph.Publication, receipts graph.Vector) error {
	var all []R
	for _, some := range graph.Rows[[]R](receipts) {
		all = append(all, some...)
	}
	if len(all) == 0 {
		return nil
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	return s.sink.Publish(ctx, all)
}

func (s *rolling[T, R]) Commit(ctx context.Context, _ string, receipts graph.Vector) error {
	if err := s.Publish(ctx, graph.Publication{}, receipts); err != nil {
		return err
	}
	return s.sink.End(ctx, false)
}

func (s *rolling[T, R]) Open(task *graph.Task) (graph.SinkWriter, error) {
	return &writer[T, R]{sink: s.sink, task: task}, nil
}

type writer[T, R any] struct {
	sink     Sink[T, R]
	task     *graph.Task
	receipts []R
}

func (w *writer[T, R]) Write(b graph.Batch) error {
	t := w.task
	info := sdk.TaskInfo{Index: t.Index, Parallelism: t.Parallelism, Run: t.Run, Attempt: t.Attempt}
	for _, kv := range graph.Rows[sdk.KV[Window, sdk.Group[T]]](b.Values) {
		if err := t.Err(); err != nil {
			return err
		}
		receipt, err := w.sink.Stage(t.Context, info, kv.Key, kv.Value)
		if err != nil {
			return err
		}
		w.receipts = append(w.receipts, receipt)
	}
	return nil
}

func (w *writer[T, R]) Close(receipts graph.Vector) error {
	type flusher interface {
		FlushStaged(context.Context, []R) error
	}
	if files, ok := w.sink.(flusher); ok && len(w.receipts) > 0 {
		if err := files.FlushStaged(w.task.Context, w.receipts); err != nil {
			return err
		}
	}
	all := receipts.(*graph.Slice[[]R])
	all.Rows = append(all.Rows, w.receipts)
	return nil
}

func (w *writer[T, R]) Discard() {}
