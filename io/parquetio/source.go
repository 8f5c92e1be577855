package parquetio

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/millrace/millrace/io/filesystem"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/format/arrowbind"
	"github.com/millrace/millrace/internal/format/columnio"
	"github.com/millrace/millrace/internal/format/condition"
	"github.com/millrace/millrace/internal/format/parquet"
	"github.com/millrace/millrace/io/where"
	"github.com/millrace/millrace/sdk"
)

// Source is the [sdk.Source] behind [Read] and, where T is [arrow.Record],
// [ReadBatches]. It is for those who wrap sources.
type Source[T any] struct {
	input     *fileio.Input
	query     columnio.Query
	int96Unit *arrow.TimeUnit

	footers *footers
	// measured is what Statistics found, for Splits to take.
	measured atomic.Pointer[[]survey]
}

// Split is some row groups of one file. It is encodable.
type Split struct {
	file       fileio.File
	footer     uint32 // its checksum
	first, end int    // row groups
	// skipped is, in the first split, what planning has ruled out.
	skipped graph.Skipped

	// For records.
	choice columnio.Choice
	int96  int96Unit
}

// int96Unit is the unit of INT96 timestamps in records, and whether the user chose it.
type int96Unit struct {
	unit   arrow.TimeUnit
	chosen bool
}

func (u int96Unit) of(q columnio.Query) parquet.Int96Type {
	if !q.Records() {
		return parquet.Int96Type{Type: arrowbind.WideTime}
	}
	return parquet.Int96Type{Type: &arrow.TimestampType{Unit: u.unit}, Cut: u.chosen}
}

// NewSource returns a source of the files that match a pattern, as [Read]
// describes.
func NewSource[T any](pattern string, opts ...ReadOption) *Source[T] {
	var config readConfig
	fileio.Apply(&config, opts)
	query := columnio.Query{Row: reflect.TypeFor[T](), Tag: tag, Columns: config.columns}
	return &Source[T]{input: fileio.NewInput(pattern).OnlyNew(config.bookmark), query: query, int96Unit: config.int96Unit, footers: new(footers)}
}

// Where returns a source of those rows of s that meet all the conditions, as
// [ReadWhere] describes.
func (s *Source[T]) Where(conditions ...where.Condition[T]) *Source[T] {
	narrow := &Source[T]{input: s.input, query: s.query, int96Unit: s.int96Unit, footers: new(footers)}
	narrow.query.Where = condition.And(append([]where.Condition[T]{where.Condition[T](s.query.Where)}, conditions...))
	narrow.input = s.input.Within(narrow.query.Folders(func(r filesystem.File) (*arrow.Schema, error) {
		footer, err := parquet.ReadFooter(r, r.Info().Size, int96Unit{}.of(s.query), nil)
		if err != nil {
			return nil, err
		}
		return schemaOf(footer), nil
	}))
	return narrow
}

func (s *Source[T]) check() error {
	switch {
	case s.int96Unit != nil && (*s.int96Unit < arrow.Second || *s.int96Unit > arrow.Nanosecond):
		return fmt.Errorf("Int96Unit(%d): there is no such unit", int(*s.int96Unit))
	case s.int96Unit != nil && !s.query.Records():
		return errors.New("the option Int96Unit is for ReadBatches: a struct holds any time")
	}
	return s.query.Check()
}

// Configure checks T and the options, and finds the files.
func (s *Source[T]) Configure(ctx context.Context) error {
	if err := s.check(); err != nil {
		return err
	}
	s.measured.Store(nil)
	s.footers.forget()
	return s.input.Configure(ctx)
}

// Statistics counts the rows, and estimates the decoded size of the columns that
// are read. It leaves out the row groups that the footers show to fail the conditions.
func (s *Source[T]) Statistics(ctx context.Context) (sdk.Statistics, error) {
	surveys, err := surveyFiles(ctx, s.input, s.query, s.int96Unit, s.footers)
	if err != nil {
		return sdk.Statistics{}, err
	}
	s.measured.Store(&surveys)
	total := sizeOf(surveys)
	total.Bytes = max(total.Bytes, 1) // zero would stand for unknown
	return total, nil
}

// Splits checks each file's schema, and makes a split of each row group, or of
// several where they are small.
func (s *Source[T]) Splits(ctx context.Context, hint int) ([]Split, error) {
	return fileio.Planned(ctx, s.input, func() ([]Split, error) { return s.splits(ctx, hint) })
}

func (s *Source[T]) splits(ctx context.Context, hint int) ([]Split, error) {
	if surveys := s.measured.Swap(nil); surveys != nil {
		return splitFiles(*surveys, s.query, hint)
	}
	surveys, err := surveyFiles(ctx, s.input, s.query, s.int96Unit, s.footers)
	if err != nil {
		return nil, err
	}
	return splitFiles(surveys, s.query, hint)
}

// Open prepares a task for reading.
func (s *Source[T]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[T, Split], error) {
	return columnio.Strict[T](s.opener(), s.check())
}

func (s *Source[T]) opener() columnio.Opener[Split] {
	return (&reader{query: s.query, footers: s.footers}).open
}

// Describe implements [sdk.Describer].
func (s *Source[T]) Describe() string { return s.input.Describe() }
