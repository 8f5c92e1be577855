package textio

import (
	"context"
	"fmt"
	"math"

	"github.com/millrace/millrace/internal/fileio"
	"github.com/millrace/millrace/sdk"
)

const defaultMaxLine = 256 << 20

// ReadOption changes how files are read.
type ReadOption func(*readConfig)

type readConfig struct {
	splitBytes int64
	maxLine    int
}

// SplitBytes cuts uncompressed files into splits of n bytes. The default, also
// chosen by 0, is 1 to 32 MiB, by the size of the input and the number of tasks.
func SplitBytes(n int64) ReadOption { return func(c *readConfig) { c.splitBytes = n } }

// MaxRecordBytes sets the longest line, not counting its terminator. The
// default is 256 MiB. A longer one fails the run, naming its file and place.
func MaxRecordBytes(n int) ReadOption { return func(c *readConfig) { c.maxLine = n } }

// Source is the [sdk.Source] behind [Read], for those who wrap sources.
type Source struct {
	input *fileio.Input
	readConfig
}

// Split is the pieces of files that a task reads in one go. It is encodable.
type Split struct{ ranges []fileio.Range }

// NewSource returns a source of the lines of the files that match a pattern,
// as [Read] describes.
func NewSource(pattern string, opts ...ReadOption) *Source {
	s := &Source{input: fileio.NewInput(pattern), readConfig: readConfig{maxLine: defaultMaxLine}}
	fileio.Apply(&s.readConfig, opts)
	return s
}

func (s *Source) check() error {
	if s.splitBytes < 0 {
		return fmt.Errorf("textio.SplitBytes(%d): the size cannot be negative", s.splitBytes)
	}
	if s.maxLine < 1 {
		return fmt.Errorf("textio.MaxRecordBytes(%d): the limit must be at least 1", s.maxLine)
	}
	return nil
}

// Configure checks the options, finds the files and checks that each can be read.
func (s *Source) Configure(ctx context.Context) error {
	if err := s.check(); err != nil {
		return err
	}
	return s.input.Configure(ctx)
}

// Statistics estimates the input's size once decompressed.
func (s *Source) Statistics(ctx context.Context) (sdk.Statistics, error) {
	return s.input.Statistics(ctx)
}

// Splits cuts large files and packs small ones.
func (s *Source) Splits(ctx context.Context, hint int) ([]Split, error) {
	files, err := s.input.Files(ctx)
	if err != nil {
		return nil, err
	}
	var splits []Split
	for _, split := range fileio.Plan(files, hint, s.splitBytes, nil) {
		splits = append(splits, Split{split.Ranges})
	}
	return splits, nil
}

// Open prepares a task for reading.
func (s *Source) Open(context.Context, sdk.TaskInfo) (sdk.Reader[string, Split], error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	return &reader{maxLine: min(s.maxLine, math.MaxInt-blockBytes), batch: make([]string, 0, batchLines)}, nil
}

type reader struct {
	maxLine int
	batch   []string // shared by the task's splits
}

func (r *reader) OpenSplit(ctx context.Context, split Split) (sdk.SplitReader[string], error) {
	return &splitReader{ctx: ctx, task: r, ranges: split.ranges}, nil
}

func (r *reader) Close() error { return nil }

// Describe implements [sdk.Describer].
func (s *Source) Describe() string { return s.input.Describe() }
