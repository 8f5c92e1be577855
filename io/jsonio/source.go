package jsonio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unsafe"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/internal/format/jsonval"
	"github.com/millrace/millrace/internal/format/textfile"
	"github.com/millrace/millrace/internal/format/textval"
	"github.com/millrace/millrace/internal/value/structs"
	"github.com/millrace/millrace/sdk"
)

// sampleRecords is how many records vote on the order of dates, unless what
// they hold is ambiguous: then the survey reads on until some record settles it.
const sampleRecords = 1000

// sampleFiles is how many files are opened to find that many.
const sampleFiles = 16

// Source is the [sdk.Source] behind [Read], for those who wrap sources.
type Source[T any] struct {
	input  *fileio.Input
	config *readConfig
	err    error
}

// NewSource returns a source of the records of the files that match a pattern,
// as [Read] describes.
func NewSource[T any](pattern string, opts ...ReadOption) *Source[T] {
	config := newReadConfig(opts)
	s := &Source[T]{input: fileio.NewInput(pattern).OnlyNew(config.Bookmark), config: config}
	_, err := s.newDecoder(&s.config.Style)
	s.err = errors.Join(s.config.Err, err)
	return s
}

func (s *Source[T]) newDecoder(style *textval.Style) (*jsonval.Decoder, error) {
	d, err := jsonval.NewDecoder(reflect.TypeFor[T](), structs.Options{}, style)
	if err != nil {
		return nil, fmt.Errorf("jsonio: %w", err)
	}
	return d, nil
}

// Configure checks the record type and the options, and finds the files.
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

// Splits settles each file's layout and order of dates, cuts large
// files and packs small ones.
func (s *Source[T]) Splits(ctx context.Context, hint int) ([]Split, error) {
	// A reject ends the run, so its line can be counted then.
	return fileio.Planned(ctx, s.input, func() ([]Split, error) { return s.splits(ctx, hint, false) })
}

func (s *Source[T]) splits(ctx context.Context, hint int, counted bool) ([]Split, error) {
	if s.err != nil {
		return nil, s.err
	}
	t := reflect.TypeFor[T]()
	wholes, err := surveyFiles(ctx, s.input, s.config, (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && !textval.IsScalar(t))
	if err == nil {
		wholes, err = textfile.Each(ctx, wholes, s.settleValues)
	}
	if err != nil {
		return nil, err
	}
	aliases, err := s.surveyKeys(ctx, wholes)
	if err != nil {
		return nil, err
	}
	splits, err := cutFiles(ctx, wholes, s.config, hint, counted)
	for i := range splits {
		splits[i].aliases = aliases
	}
	return splits, err
}

// sample decodes the records of a file, telling more of each whether it was
// good, for as long as more returns true.
func (s *Source[T]) sample(ctx context.Context, p part, d *jsonval.Decoder, more func(good bool) bool) error {
	f, err := openFramer(ctx, p, s.config)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	d.Sampling = true
	s.useFolders(d, p)
	row := make([]T, 1)
	decode := func(text []byte) *jsonval.Error { return d.Decode(text, unsafe.Pointer(&row[0])) }
	for ; ; clear(row) {
		if err := f.next(); err == io.EOF { //nolint:errorlint // next returns it bare
			return nil
		} else if err != nil || !more(f.judge(decode) == nil) {
			return err
		}
	}
}

// useFolders lets the folders above a file stand in for missing keys.
func (s *Source[T]) useFolders(d *jsonval.Decoder, p part) {
	for i, v := range textfile.FolderValues(p.piece.File, d.Fields(), &s.config.Options) {
		d.SetFallback(i, v)
	}
}

// surveyKeys learns how the first records spell their keys. It fails if a
// nullable field's key, which any one record may leave out, is in no record at
// all, and reads on until it has seen them all.
func (s *Source[T]) surveyKeys(ctx context.Context, wholes []part) ([]jsonval.Alias, error) {
	style := s.config.Style
	style.Amounts = true // no value is kept
	d, err := s.newDecoder(&style)
	if err != nil {
		return nil, err
	}
	var witness string // a file with a good record
	n := 0
	for i, p := range wholes {
		if (n >= sampleRecords || i >= sampleFiles) && len(d.Unseen()) == 0 {
			break
		}
		style = *p.style(s.config)
		err := s.sample(ctx, p, d, func(good bool) bool {
			if good && witness == "" {
				witness = p.piece.File.Path
			}
			n++
			return n < sampleRecords || len(d.Unseen()) > 0
		})
		if err != nil {
			return nil, err
		}
	}
	if missing := d.Unseen(); len(missing) > 0 && witness != "" {
		return nil, fmt.Errorf(`%s: missing key %q: no record of the input has it (the tag option "optional" allows that)`, witness, missing[0])
	}
	return d.Aliases(), nil
}

// settleValues settles how a file spells dates and decimals.
func (s *Source[T]) settleValues(ctx context.Context, p part) (part, error) {
	style, votes := s.config.Style, new(textval.Votes)
	// Any order will do here: it lets a record be decoded past an ambiguous date.
	style.Votes, style.Order = votes, cmp.Or(style.Order, textval.DayFirst)
	d, err := s.newDecoder(&style)
	if err != nil {
		return p, err
	}
	dates, scales := d.UsesTime() && !style.OrderGiven && style.Layouts == nil, d.UsesScale()
	if scales {
		p.unscaled, err = textfile.IsUnmarkedShard(ctx, p.piece.File, extension)
	}
	if err != nil || !dates && !scales {
		return p, err
	}
	n := 0
	err = s.sample(ctx, p, d, func(bool) bool {
		n++
		return n < sampleRecords || dates && votes.OrderPending() || !p.unscaled && votes.AmountsPending()
	})
	if p.amounts = votes.Amounts > 0; dates {
		p.order = votes.Order()
	}
	return p, err
}

// Open prepares a task for reading.
func (s *Source[T]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[T, Split], error) {
	return textfile.Opener[T, Split](func(ctx context.Context, split Split) sdk.SplitReader[T] {
		return textfile.Chain(split.parts, func(p part) (sdk.SplitReader[T], error) { return s.openPart(ctx, p, split.aliases, false) })
	}), s.err
}

func (s *Source[T]) openPart(ctx context.Context, p part, aliases []jsonval.Alias, lenient bool) (*rowReader[T], error) {
	d, err := s.newDecoder(p.style(s.config))
	if err != nil {
		return nil, err
	}
	d.OneLine = p.layout == Lines
	d.Learn(aliases)
	s.useFolders(d, p)
	f, err := openFramer(ctx, p, s.config)
	return &rowReader[T]{framer: f, ctx: ctx, decoder: d, rows: make([]T, textfile.BatchLength[T](p.piece)), lenient: lenient}, err
}

// lenientSource gives rejects along with the rows.
type lenientSource[T any] struct{ *Source[T] }

func (s lenientSource[T]) Splits(ctx context.Context, hint int) ([]Split, error) {
	return s.splits(ctx, hint, true)
}

func (s lenientSource[T]) Open(context.Context, sdk.TaskInfo) (sdk.Reader[textfile.Outcome[T, Reject], Split], error) {
	type outcome = textfile.Outcome[T, Reject]
	return textfile.Opener[outcome, Split](func(ctx context.Context, split Split) sdk.SplitReader[outcome] {
		return textfile.Chain(split.parts, func(p part) (sdk.SplitReader[outcome], error) {
			r, err := s.openPart(ctx, p, split.aliases, true)
			return textfile.Outcomes[T, Reject](r), err
		})
	}), s.err
}

// rowReader reads the records of one part.
type rowReader[T any] struct {
	*framer
	ctx     context.Context
	decoder *jsonval.Decoder
	rows    []T
	lenient bool
	rejects []Reject
}

func (r *rowReader[T]) Rejects() []Reject { return r.rejects }

func (r *rowReader[T]) Next() ([]T, error) {
	rows, err := r.batch()
	if reject, ok := errors.AsType[Reject](err); ok && r.piece.Line == 0 {
		first, err := textfile.LineAt(r.ctx, r.piece.File, r.piece.Start)
		if reject.Line += first; err != nil {
			return nil, err
		}
		return nil, sdk.Final(reject)
	}
	return rows, err
}

func (r *rowReader[T]) batch() ([]T, error) {
	clear(r.rows)
	r.rejects = r.rejects[:0]
	n := 0
	decode := func(text []byte) *jsonval.Error {
		if r.buf.Damaged { // so the quick way has not seen it
			r.shown = false
			return r.decoder.Decode(text, unsafe.Pointer(&r.rows[n]))
		}
		return r.decoder.Judge(text, unsafe.Pointer(&r.rows[n]))
	}
	for size := 0; n+len(r.rejects) < len(r.rows) && size < textfile.BatchBytes; size += len(r.text) {
		from := r.pos
		if n += r.quick(r.decoder, unsafe.Pointer(&r.rows[n]), unsafe.Sizeof(r.rows[0]), len(r.rows)-n); n == len(r.rows) {
			break
		}
		size += r.pos - from
		if err := r.next(); err == io.EOF && n+len(r.rejects) > 0 { //nolint:errorlint // next returns it bare
			break
		} else if err != nil {
			return nil, err
		}
		switch reject := r.judge(decode); {
		case reject == nil:
			n++
		case r.lenient && !r.misread:
			clear(r.rows[n : n+1])
			r.rejects = append(r.rejects, *reject)
		default:
			return nil, sdk.Final(*reject)
		}
	}
	return r.rows[:n], nil
}

// Describe implements [sdk.Describer].
func (s *Source[T]) Describe() string { return s.input.Describe() }
