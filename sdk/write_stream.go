package sdk

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/internal/build/ledger"
)

// Publication names one call of [StreamSink.Publish].
type Publication = graph.Publication

// StreamSink is an output that takes elements as they come, and shows them exactly once. At
// each checkpoint the writers are closed, which prepares what they hold. Their receipts, of an
// encodable type R, are stored with the checkpoint, and then published.
//
// It may also be [Located]. Open may be called in another process than the other methods.
type StreamSink[T, R any] interface {
	// Begin checks the destination, before any work. It leaves alone what earlier runs prepared.
	Begin(ctx context.Context, run string) error
	// Open starts what one task writes between two checkpoints. Tasks call it concurrently.
	Open(ctx context.Context, task TaskInfo) (Writer[T, R], error)
	// Publish shows what the receipts stand for. A resumed run repeats the last call, which
	// may have done all of its work, some or none. A destination that has transactions can store
	// the number with the data, and pass over any that is not greater.
	Publish(ctx context.Context, id Publication, receipts []R) error
	// End follows each successful Begin. It removes all that is prepared, unless keep says
	// that a resumed run may need it.
	End(ctx context.Context, keep bool) error
}

// WriteStream sends each element to a sink without waiting for its window, so every pane is
// published with the checkpoint that follows it. A run with no checkpoints publishes as often.
// A bounded collection is published once, when the run has succeeded.
func WriteStream[T, R any](c Collection[T], sink StreamSink[T, R]) Step {
	receipt, err := graph.TypeOf[R]()
	if err != nil {
		err = fmt.Errorf("the receipt type: %w", err)
	} else if sink == nil {
		err = errors.New("the sink is nil")
	}
	exec := &streamSinkExec[T, R]{sink: sink, receipt: receipt}
	exec.step = build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindSink, Name: "WriteStream", Exec: graph.Exec{Sink: exec, Periodic: true, Location: build.LocationOf(sink)}},
		Inputs: []build.Ref{c.r}, About: build.Describe(sink), Err: err,
	})
	return Step{exec.step}
}

type streamSinkExec[T, R any] struct {
	sink    StreamSink[T, R]
	receipt *graph.Type
	step    build.Ref
	// publishing keeps calls of Publish apart.
	publishing sync.Mutex
}

func (s *streamSinkExec[T, R]) ReceiptType() *graph.Type { return s.receipt }
func (s *streamSinkExec[T, R]) Begin(ctx context.Context, run string) error {
	return s.sink.Begin(ctx, run)
}
func (s *streamSinkExec[T, R]) Abort(ctx context.Context, _ string) error {
	return s.sink.End(ctx, false)
}
func (s *streamSinkExec[T, R]) Suspend(ctx context.Context) error           { return s.sink.End(ctx, true) }
func (s *streamSinkExec[T, R]) Release(ctx context.Context, _ string) error { return s.Suspend(ctx) }

func (s *streamSinkExec[T, R]) Reclaim(ctx context.Context, run string) (bool, error) {
	return false, s.Begin(ctx, run)
}

func (s *streamSinkExec[T, R]) Open(task *graph.Task) (graph.SinkWriter, error) {
	w, err := s.sink.Open(task.Context, taskInfo(task))
	if err != nil {
		return nil, err
	}
	return sinkWriter[T, R]{w}, nil
}

func (s *streamSinkExec[T, R]) Publish(ctx context.Context, id Publication, receipts graph.Vector) error {
	if receipts.Len() == 0 {
		return nil
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	return s.sink.Publish(ctx, id, graph.Rows[R](receipts))
}

// Commit has receipts only if the input was bounded. A run that repeats another shares its last key.
func (s *streamSinkExec[T, R]) Commit(ctx context.Context, run string, receipts graph.Vector) error {
	keys, err := ledger.Of(ctx).Keys(ctx)
	if err != nil {
		return err
	}
	series := sha256.Sum256(fmt.Append(nil, append([]string{run}, keys...)[len(keys)], " ", s.step.Node.ID))
	if err := s.Publish(ctx, Publication{Series: fmt.Sprintf("%x", series[:12]), Number: 1}, receipts); err != nil {
		return err
	}
	return s.sink.End(ctx, false)
}
