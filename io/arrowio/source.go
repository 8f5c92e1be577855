package arrowio

import (
	"context"
	"reflect"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/format/arrowipc"
	"github.com/millrace/millrace/internal/format/columnio"
	"github.com/millrace/millrace/internal/format/condition"
	"github.com/millrace/millrace/io/filesystem"
	"github.com/millrace/millrace/io/where"
	"github.com/millrace/millrace/sdk"
)

// Batches share a split until it has about this many bytes.
const splitBytes = 16 << 20

// Source is the [sdk.Source] behind [Read] and, where T is [arrow.Record],
// [ReadBatches]. It is for those who wrap sources.
type Source[T any] struct {
	input *fileio.Input
	query columnio.Query
}

// Split is some batches of a file, or a whole stream. It is encodable.
type Split struct {
	file       fileio.File
	first, end int             // batches
	row        int64           // the number of rows before them
	choice     columnio.Choice // for records
}

// NewSource returns a source of the files that match a pattern, as [Read]
// describes.
func NewSource[T any](pattern string, opts ...ReadOption) *Source[T] {
	var config readConfig
	fileio.Apply(&config, opts)
	return &Source[T]{fileio.NewInput(pattern).OnlyNew(config.bookmark), columnio.Query{Row: reflect.TypeFor[T](), Tag: tag, Columns: config.columns}}
}

// Where returns a source of those rows of s that meet all the conditions, as
// [ReadWhere] describes.
func (s *Source[T]) Where(conditions ...where.Condition[T]) *Source[T] {
	narrow := *s
	narrow.query.Where = condition.And(append([]where.Condition[T]{where.Condition[T](s.query.Where)}, conditions...))
	narrow.input = s.input.Within(narrow.query.Folders(func(r filesystem.File) (*arrow.Schema, error) {
		f, err := arrowipc.Open(r, r.Info().Size)
		if err != nil {
			return nil, err
		}
		return f.Schema, nil
	}))
	return &narrow
}

func (s *Source[T]) check() error { return s.query.Check() }

// Configure checks T and the options, and finds the files.
func (s *Source[T]) Configure(ctx context.Context) error {
	if err := s.check(); err != nil {
		return err
	}
	return s.input.Configure(ctx)
}

// Statistics counts the rows, and estimates the decoded size of the columns that
// are read. It passes over the batches' headers, but not their data.
func (s *Source[T]) Statistics(ctx context.Context) (total sdk.Statistics, err error) {
	surveys, err := surveyFiles(ctx, s.input, s.query)
	for _, f := range surveys {
		for _, b := range f.batches {
			total.Rows += b.Rows
			total.Bytes += b.Bytes
		}
	}
	return total, err
}

// Splits checks each file's schema, and cuts files between their batches.
func (s *Source[T]) Splits(ctx context.Context, hint int) ([]Split, error) {
	return fileio.Planned(ctx, s.input, func() ([]Split, error) { return s.splits(ctx, hint) })
}

func (s *Source[T]) splits(ctx context.Context, hint int) ([]Split, error) {
	surveys, err := surveyFiles(ctx, s.input, s.query)
	if err != nil {
		return nil, err
	}
	var total int64
	members := make([]columnio.Member, len(surveys))
	for i, f := range surveys {
		members[i] = f.member
		for _, b := range f.batches {
			total += b.Bytes
		}
	}
	choices, err := s.query.Agree(members)
	if err != nil {
		return nil, err
	}
	target := min(splitBytes, total/int64(max(hint, 1)))
	var splits []Split
	for i, f := range surveys {
		next := Split{file: f.file, choice: choices[i]}
		var bytes, rows int64
		for j, b := range f.batches {
			bytes, rows = bytes+b.Bytes, rows+b.Rows
			if !f.stream && rows > 0 && (bytes >= target && f.file.Compression == fileio.None || j == len(f.batches)-1) {
				next.first, next.end = next.end, j+1
				splits = append(splits, next)
				next.row, bytes, rows = next.row+rows, 0, 0
			}
		}
		if next.end == 0 && (rows > 0 || s.query.Records()) { // a stream, or a file that gives only its schema
			splits = append(splits, next)
		}
	}
	return splits, nil
}

// Open prepares a task for reading.
func (s *Source[T]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[T, Split], error) {
	return columnio.Strict[T](s.opener(), s.check())
}

func (s *Source[T]) opener() columnio.Opener[Split] {
	return func(ctx context.Context, split Split) (columnio.Scanner, error) { return open(ctx, s.query, split) }
}

// survey is what planning needs to know of a file.
type survey struct {
	file    fileio.File
	stream  bool
	member  columnio.Member
	batches []sdk.Statistics
}

func surveyFiles(ctx context.Context, input *fileio.Input, q columnio.Query) ([]survey, error) {
	files, err := input.Files(ctx)
	if err != nil {
		return nil, err
	}
	return columnio.Inspect(ctx, files, func(file fileio.File, r filesystem.File) (survey, error) {
		f, err := arrowipc.Open(r, r.Info().Size)
		if err != nil {
			return survey{}, err
		}
		batches, held, err := f.Survey(ctx)
		if err != nil {
			return survey{}, err
		}
		table := columnio.Table{File: file, Schema: f.Schema, Held: held}
		for _, b := range batches {
			table.Rows += b.Rows
		}
		member, plan, err := q.Admit(table)
		if err != nil {
			return survey{}, err
		}
		found, bytes := survey{file: file, stream: f.Stream, member: member}, f.Estimator(plan.Columns)
		for _, b := range batches {
			found.batches = append(found.batches, sdk.Statistics{Rows: b.Rows, Bytes: bytes(b)})
		}
		return found, supported(f.Schema, plan)
	})
}

// Describe implements [sdk.Describer].
func (s *Source[T]) Describe() string { return s.input.Describe() }
