// Package replicating wraps a source so that every parallel instance reads all of it.
//
// Joining a replicated input to a collection that is partitioned any way at all
// ships no data: each task joins its own part with its own copy. That suits a small
// lookup table.
//
// Anywhere else the copies would count many times. So a replicated input may feed
// only sdk.Join or sdk.Cross of the same parallelism, through any number of
// short-form steps (map, flat-map, filter, map-partition, key-by) of that
// parallelism. Anything else is a build error that names the step.
package replicating

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

// Source is a replicated source. It passes its whole life cycle on to the source
// that it wraps, and differs only in how splits are assigned.
type Source[T, S any] struct {
	sdk.Source[T, S]
}

// Wrap replicates a source.
func Wrap[T, S any](source sdk.Source[T, S]) *Source[T, S] { return &Source[T, S]{source} }

// Read gives the elements of a source, all of them in every task.
func Read[T, S any](p *sdk.Pipeline, source sdk.Source[T, S]) sdk.Collection[T] {
	return sdk.Read(p, Wrap(source)).Named("ReadReplicated")
}

// Unwrap returns the wrapped source.
func (s *Source[T, S]) Unwrap() sdk.Source[T, S] { return s.Source }

// Replicated tells sdk.Read that every task reads all splits.
func (s *Source[T, S]) Replicated() bool { return true }

// Configure configures the wrapped source.
func (s *Source[T, S]) Configure(ctx context.Context) error {
	if s.Source == nil {
		return errors.New("the wrapped source is nil")
	}
	if c, ok := s.Source.(sdk.Configurer); ok {
		return c.Configure(ctx)
	}
	return nil
}

// Statistics returns those of the wrapped source, which is what each task reads.
func (s *Source[T, S]) Statistics(ctx context.Context) (sdk.Statistics, error) {
	if m, ok := s.Source.(sdk.Measurer); ok {
		return m.Statistics(ctx)
	}
	return sdk.Statistics{}, nil
}

// Assign gives every split to every task.
func (s *Source[T, S]) Assign(splits []S, tasks int) [][]int {
	all := make([]int, len(splits))
	for i := range all {
		all[i] = i
	}
	assigned := make([][]int, tasks)
	for t := range assigned {
		assigned[t] = all
	}
	return assigned
}

// Describe implements [sdk.Describer].
func (s *Source[T, S]) Describe() string { return build.Describe(s.Source) }
