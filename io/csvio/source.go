package csvio

import (
	"context"
	"errors"
	"io"
	"reflect"
	"unsafe"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/format/jsonval"
	"github.com/millrace/millrace/internal/format/textfile"
	"github.com/millrace/millrace/sdk"
)

// Source is the [sdk.Source] behind [Read], for those who wrap sources.
type Source[T any] struct {
	input  *fileio.Input
	config *readConfig
	row    rowType
	err    error
}

// NewSource returns a source of the rows of the files that match a pattern, as
// [Read] describes.
func NewSource[T any](pattern string, opts ...ReadOption) *Source[T] {
	config := newReadConfig(opts)
	s := &Source[T]{input: fileio.NewInput(pattern).OnlyNew(config.Bookmark), config: config}
	s.row.Type = reflect.TypeFor[T]()
	s.row.fields, s.err = structFields(s.row.Type)
	for _, f := range s.row.fields {
		_, err := newColumn(f, newScanner(nil, part{}, s.config), nil)
		s.err = errors.Join(s.err, err)
	}
	s.err = errors.Join(s.config.Err, s.err)
	return s
}

// Configure checks the row type and the options, and finds the files.
func (s *Source[T]) Configure(ctx context.Context) error {
	if s.err != nil {
		return s.err
	}
	return s.input.Configure(ctx)
}

// Statistics estimates the input's size once decompressed.
func (s *Source[T]) Statistics(ctx context.Context) (sdk.Statistics, error) {
	return s.input.Statistics(ctx)
}

// Splits settles each file's dialect, checks its header, cuts large files and
// packs small ones. Cutting a file takes one quick pass over it.
func (s *Source[T]) Splits(ctx context.Context, hint int) ([]Split, error) {
	return fileio.Planned(ctx, s.input, func() ([]Split, error) { return s.splits(ctx, hint) })
}

func (s *Source[T]) splits(ctx context.Context, hint int) ([]Split, error) {
	if s.err != nil {
		return nil, s.err
	}
	return plan(ctx, s.input, s.config, s.row, hint)
}

// Open prepares a task for reading.
func (s *Source[T]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[T, Split], error) {
	return textfile.Opener[T, Split](func(ctx context.Context, split Split) sdk.SplitReader[T] {
		return textfile.Chain(split.parts, func(p part) (sdk.SplitReader[T], error) { return s.openPart(ctx, p, false) })
	}), s.err
}

func (s *Source[T]) openPart(ctx context.Context, p part, lenient bool) (*rowReader[T], error) {
	scanner, err := openScanner(ctx, p, s.config, p.piece.Open)
	if err != nil {
		return nil, err
	}
	d, err := newDecoder(scanner, s.row.fields)
	if err != nil {
		_ = scanner.Close()
		return nil, err
	}
	return &rowReader[T]{decoder: d, rows: make([]T, textfile.BatchLength[T](p.piece)), lenient: lenient}, nil
}

// lenientSource gives rejects along with the rows.
type lenientSource[T any] struct{ *Source[T] }

func (s lenientSource[T]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[textfile.Outcome[T, Reject], Split], error) {
	type outcome = textfile.Outcome[T, Reject]
	return textfile.Opener[outcome, Split](func(ctx context.Context, split Split) sdk.SplitReader[outcome] {
		return textfile.Chain(split.parts, func(p part) (sdk.SplitReader[outcome], error) {
			r, err := s.openPart(ctx, p, true)
			return textfile.Outcomes[T, Reject](r), err
		})
	}), s.err
}

// rowReader reads the rows of one part.
type rowReader[T any] struct {
	*decoder
	rows    []T
	lenient bool
	rejects []Reject
}

func (r *rowReader[T]) Rejects() []Reject { return r.rejects }

func (r *rowReader[T]) Next() ([]T, error) {
	clear(r.rows)
	r.rejects = r.rejects[:0]
	n := 0
	for size := 0; n+len(r.rejects) < len(r.rows) && size < textfile.BatchBytes; size += len(r.raw) {
		from := r.pos
		if n += r.fast(unsafe.Pointer(&r.rows[n]), unsafe.Sizeof(r.rows[0]), len(r.rows)-n); n == len(r.rows) {
			break
		}
		size += r.pos - from
		if err := r.next(); err == io.EOF && n+len(r.rejects) > 0 { //nolint:errorlint // next returns it bare
			break
		} else if err != nil {
			return nil, err
		}
		clear(r.rows[n : n+1])
		switch r.store(unsafe.Pointer(&r.rows[n])); {
		case r.flaw == nil:
			n++
		case r.lenient && !errors.Is(r.flaw, jsonval.ErrMisread):
			clear(r.rows[n : n+1])
			r.rejects = append(r.rejects, r.reject())
		default:
			return nil, sdk.Final(r.reject())
		}
	}
	for _, store := range r.folders {
		for i := range n {
			_ = store(unsafe.Pointer(&r.rows[i])) // the survey has seen it fit
		}
	}
	return r.rows[:n], nil
}

// Describe implements [sdk.Describer].
func (s *Source[T]) Describe() string { return s.input.Describe() }
