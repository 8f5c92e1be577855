package sdk

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// Write sends a collection to a sink.
func Write[T, R any](c Collection[T], sink Sink[T, R]) Step {
	receipt, err := graph.TypeOf[R]()
	if err != nil {
		err = fmt.Errorf("the receipt type: %w", err)
	} else if sink == nil {
		err = errors.New("the sink is nil")
	}
	var exec graph.Sink = &sinkExec[T, R]{sink, receipt}
	if d, ok := sink.(Detachable); ok {
		exec = struct {
			graph.Sink
			Detachable
		}{exec, d}
	}
	return Step{build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindSink, Name: "Write", Exec: graph.Exec{Sink: exec}},
		Inputs: []build.Ref{c.r}, About: build.Describe(sink), Err: err,
	})}
}

type sinkExec[T, R any] struct {
	Sink[T, R]
	receipt *graph.Type
}

func (s *sinkExec[T, R]) ReceiptType() *graph.Type { return s.receipt }

func (s *sinkExec[T, R]) Commit(ctx context.Context, run string, receipts graph.Vector) error {
	return s.Sink.Commit(ctx, run, graph.Rows[R](receipts))
}

func (s *sinkExec[T, R]) Open(task *graph.Task) (graph.SinkWriter, error) {
	w, err := s.Sink.Open(task.Context, taskInfo(task))
	if err != nil {
		return nil, err
	}
	return sinkWriter[T, R]{w}, nil
}

type sinkWriter[T, R any] struct{ Writer[T, R] }

func (w sinkWriter[T, R]) Write(b graph.Batch) error { return w.Writer.Write(graph.Rows[T](b.Values)) }

func (w sinkWriter[T, R]) Close(receipts graph.Vector) error {
	receipt, err := w.Writer.Close()
	if err == nil {
		all := receipts.(*graph.Slice[R])
		all.Rows = append(all.Rows, receipt)
	}
	return err
}
