package sdk

import (
	"context"
	"io"
	"slices"

	"github.com/millrace/millrace/core/graph"
)

// Create gives the values as a collection. It copies the slice, but not what the
// values point to.
func Create[T any](p *Pipeline, values ...T) Collection[T] {
	return Read(p, NewSliceSource(values)).Named("Create")
}

// NewSliceSource returns the source behind [Create]. Its splits hold the values,
// which so travel with the job.
func NewSliceSource[T any](values []T) Source[T, []T] { return sliceSource[T](slices.Clone(values)) }

type sliceSource[T any] []T

// maxSplitBytes keeps each split well inside a message to a remote worker.
const maxSplitBytes = 1 << 20

func (s sliceSource[T]) Statistics(context.Context) (Statistics, error) {
	t, err := graph.TypeOf[T]()
	if err != nil {
		return Statistics{}, err
	}
	return Statistics{Rows: int64(len(s)), Bytes: int64(t.Size(&graph.Slice[T]{Rows: s})) + 1}, nil
}

func (s sliceSource[T]) Splits(ctx context.Context, hint int) ([][]T, error) {
	stats, err := s.Statistics(ctx)
	n := min(max(hint, int(stats.Bytes/maxSplitBytes)+1), len(s))
	splits := make([][]T, n)
	for i := range splits {
		splits[i] = s[i*len(s)/n : (i+1)*len(s)/n]
	}
	return splits, err
}

func (s sliceSource[T]) Open(context.Context, TaskInfo) (Reader[T, []T], error) {
	return new(sliceReader[T]), nil
}

// sliceReader serves as the reader of a task and of its current split.
type sliceReader[T any] struct{ rows []T }

func (r *sliceReader[T]) OpenSplit(_ context.Context, split []T) (SplitReader[T], error) {
	r.rows = split
	return r, nil
}

func (r *sliceReader[T]) Next() ([]T, error) {
	rows := r.rows
	if r.rows = nil; len(rows) == 0 {
		return nil, io.EOF
	}
	return rows, nil
}

func (r *sliceReader[T]) Close() error { return nil }
