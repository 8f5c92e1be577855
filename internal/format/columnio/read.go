package columnio

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/internal/format/arrowbind"
	"github.com/millrace/millrace/sdk"
)

// Reject is a row with a value that its field cannot hold.
type Reject struct {
	File string
	// Row counts from 1 in the file.
	Row int64
	// Column is the first column that has such a value.
	Column string
	Reason string
}

// Error gives the place and the reason.
func (r Reject) Error() string {
	return fmt.Sprintf("%s: row %d: column %q: %s", r.File, r.Row, r.Column, r.Reason)
}

func rejectOf(f arrowbind.Fault) Reject {
	return Reject{File: f.File, Row: f.Row, Column: f.Column, Reason: f.Err.Error()}
}

// FailIf fails a pipeline if there is an error, saying what it was doing.
func FailIf(p *sdk.Pipeline, doing string, err error) {
	if err != nil {
		p.Fail(fmt.Errorf("%s: %w", doing, err))
	}
}

// Filtered tells runners that a source with conditions gives only some of the rows that it counts.
func Filtered[T any](c sdk.Collection[T], conditions int) sdk.Collection[T] {
	if conditions > 0 {
		build.Filters(build.Unwrap(c))
	}
	return c
}

// Strict returns a reader that fails at the first row that does not fit, or
// else the fault that was found in the source's options.
func Strict[T, S any](open Opener[S], fault error) (sdk.Reader[T, S], error) {
	if fault != nil {
		return nil, fault
	}
	return &reader[T, S, T]{open: open, adapt: func(rows []T, faults []arrowbind.Fault) ([]T, error) {
		if len(faults) > 0 {
			return nil, rejectOf(faults[0])
		}
		return rows, nil
	}}, nil
}

// Planner is the part of a source that runs before any work.
type Planner[S any] interface {
	sdk.Configurer
	sdk.Measurer
	sdk.Describer
	Splits(ctx context.Context, hint int) ([]S, error)
}

// sifted is a batch on its way to the step that parts rows from rejects.
type sifted[T any] struct {
	Rows    []T
	Rejects []Reject
}

type lenient[T, S any] struct {
	Planner[S]
	opener func() Opener[S]
}

func (l lenient[T, S]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[sifted[T], S], error) {
	return &reader[T, S, sifted[T]]{open: l.opener(), adapt: func(rows []T, faults []arrowbind.Fault) ([]sifted[T], error) {
		batch := sifted[T]{Rows: slices.Clone(rows)}
		for _, f := range faults {
			batch.Rejects = append(batch.Rejects, rejectOf(f))
		}
		return []sifted[T]{batch}, nil
	}}, nil
}

// ReadWithRejects gives the rows that fit T, and a reject for each other one.
func ReadWithRejects[T, S any](p *sdk.Pipeline, planner Planner[S], opener func() Opener[S]) (sdk.Collection[T], sdk.Collection[Reject]) {
	rejects := sdk.NewOutput[Reject](p)
	batches := sdk.Read(p, lenient[T, S]{planner, opener})
	rows := sdk.Do(batches, func(ctx *sdk.Context, batch sifted[T], emit func(T)) error {
		for _, row := range batch.Rows {
			emit(row)
		}
		for _, r := range batch.Rejects {
			rejects.Emit(ctx, r)
		}
		return nil
	}, rejects)
	return rows, rejects.Collection()
}
