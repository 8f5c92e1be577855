package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// Read gives the elements of a source.
func Read[T, S any](p *Pipeline, source Source[T, S]) Collection[T] {
	split, err := graph.TypeOf[S]()
	if err != nil {
		err = fmt.Errorf("the split type: %w", err)
	} else if source == nil {
		err = errors.New("the source is nil")
	}
	r, ok := source.(build.Replicator)
	return Collection[T]{r: p.builder().Add(build.Step{
		Node: graph.Node{
			Kind: graph.KindSource, Name: "Read", Replicated: ok && r.Replicated(),
			Exec: graph.Exec{Source: &sourceExec[T, S]{source, split}},
		},
		Outputs: []build.Out{{Value: graph.TypeOf[T]}}, About: build.Describe(source), Err: err,
	})}
}

type sourceExec[T, S any] struct {
	source Source[T, S]
	split  *graph.Type
}

func (s *sourceExec[T, S]) SplitType() *graph.Type { return s.split }

func (s *sourceExec[T, S]) Plan(ctx context.Context, hint int) (plan graph.SourcePlan, err error) {
	if c, ok := s.source.(Configurer); ok {
		if err := c.Configure(ctx); err != nil {
			return plan, err
		}
	}
	var stats Statistics
	if m, ok := s.source.(Measurer); ok {
		if stats, err = m.Statistics(ctx); err != nil {
			return plan, err
		}
	}
	splits, err := s.source.Splits(ctx, hint)
	return graph.SourcePlan{Splits: &graph.Slice[S]{Rows: splits}, Rows: stats.Rows, Bytes: stats.Bytes}, err
}

// Assign refuses an assignment that would lose or repeat a split.
func (s *sourceExec[T, S]) Assign(splits graph.Vector, tasks int) ([][]int, error) {
	a, ok := s.source.(Assigner[S])
	if !ok {
		return nil, nil
	}
	assigned := a.Assign(graph.Rows[S](splits), tasks)
	if assigned == nil {
		return nil, nil
	}
	if len(assigned) != tasks {
		return nil, fmt.Errorf("the source assigned splits to %d tasks, not %d", len(assigned), tasks)
	}
	want, readers := 1, make([]int, splits.Len())
	if r, ok := s.source.(build.Replicator); ok && r.Replicated() {
		want = tasks
	}
	for _, list := range assigned {
		for _, i := range list {
			if i < 0 || i >= len(readers) {
				return nil, fmt.Errorf("the source assigned split %d, and has %d", i, len(readers))
			}
			readers[i]++
		}
	}
	for i, n := range readers {
		if n != want {
			return nil, fmt.Errorf("the source assigned split %d to %d tasks, not %d", i, n, want)
		}
	}
	return assigned, nil
}

func taskInfo(task *graph.Task) TaskInfo {
	return TaskInfo{Index: task.Index, Parallelism: task.Parallelism, Run: task.Run, Attempt: task.Attempt, Memory: task.Memory}
}

func (s *sourceExec[T, S]) Open(task *graph.Task) (graph.SourceReader, error) {
	reader, err := s.source.Open(task.Context, taskInfo(task))
	if err != nil {
		return nil, err
	}
	return &sourceReader[T, S]{Reader: reader, task: task}, nil
}

type sourceReader[T, S any] struct {
	Reader[T, S]
	task  *graph.Task
	batch graph.Slice[T]
}

func (r *sourceReader[T, S]) Close() error {
	if s, ok := r.Reader.(Skipper); ok {
		r.task.Skipped.Add(s.Skipped())
	}
	return r.Reader.Close()
}

func (r *sourceReader[T, S]) Read(splits graph.Vector, i int, out graph.Receiver) (err error) {
	split, err := r.OpenSplit(r.task.Context, graph.Rows[S](splits)[i])
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := split.Close(); err == nil {
			err = closeErr
		}
	}()
	for !r.task.Stop.Load() {
		rows, err := split.Next()
		// Only the bare io.EOF is the end: one that is wrapped tells of a failure.
		end := err == io.EOF //nolint:errorlint
		if err != nil && !end {
			return err
		}
		for len(rows) > 0 {
			n := min(len(rows), r.task.BatchRows)
			r.batch.Rows, rows = rows[:n], rows[n:]
			if err := out(graph.Batch{Values: &r.batch}); err != nil {
				return err
			}
		}
		if end {
			return nil
		}
	}
	return r.task.Err()
}
