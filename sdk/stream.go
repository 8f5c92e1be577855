package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// StreamSource is an unbounded input of elements of type T. Its splits are read at the
// same time. A position, of an encodable type P, names a split and a place in it: a
// resumed run opens those of its checkpoint.
//
// It may also be a [Discoverer], a [CheckpointListener] or [Located], and its readers [Backlogged].
type StreamSource[T, P any] interface {
	// Splits returns the position at which each split starts.
	Splits(ctx context.Context) ([]P, error)
	// Open starts reading at a position. Tasks call it concurrently.
	Open(ctx context.Context, position P) (StreamReader[T, P], error)
}

// Discoverer is a [StreamSource] that gains splits, as a topic gains partitions. No watermark
// passes an element until a later call of Discover has shown that no split was missed.
type Discoverer[P any] interface {
	// Discover returns the start of each split that is not among the known, which are at their
	// current positions. It returns io.EOF once there will be no more. It is called up to ten
	// times a second, and less often if it is slow.
	Discover(ctx context.Context, known []P) ([]P, error)
	// Close follows each run, to release what Splits, Discover and Checkpointed have used.
	Close() error
}

// CheckpointListener is a [StreamSource] that hears of each checkpoint, once that is stored
// and its results are published. Nothing before the positions will be read again.
type CheckpointListener[P any] interface {
	Checkpointed(ctx context.Context, positions []P) error
}

// Located is a [StreamSource] or a [StreamSink] that tells where it reads or writes. A stream
// is not resumed if its checkpoint was made with another location. Leave passwords out.
type Located interface {
	Location() string
}

// Backlog is how far the reader of a split is behind.
type Backlog = graph.Backlog

// Backlogged is a [StreamReader] that knows its lag, which is asked after Open and after each Next.
// A split that is behind is never idle, and a table is loaded once none of its splits is.
type Backlogged interface {
	Backlog() Backlog
}

// StreamReader reads one split of a [StreamSource], on one goroutine.
type StreamReader[T, P any] interface {
	// Next waits for elements or for a new watermark, and returns io.EOF if the
	// split has ended. The runner ends the context whenever it has other work:
	// Next then returns the context's error, having taken nothing, and may be
	// called again. It may reuse its slices, but never what elements point to.
	Next(ctx context.Context) (StreamBatch[T], error)
	// Position returns the position just after all that Next has returned.
	Position() P
	// Close is called once, also after a failure.
	Close() error
}

// StreamBatch is some elements, and the watermark that follows them.
type StreamBatch[T any] struct {
	Elements []T
	// Times has each element's timestamp. If it is nil, they all have Watermark.
	Times []time.Time
	// Watermark promises that later elements have no earlier timestamp. Those
	// that break the promise are late. The zero value promises nothing.
	Watermark time.Time
}

// StreamOption configures [ReadStream] or [FromChannel].
type StreamOption func(*streamSpec) error

type streamSpec struct {
	graph.TimeSpec
	forgets, endless bool
}

// IdleAfter sets how long a split may give nothing before it stops holding back
// the watermark of the others. The default is a minute.
func IdleAfter(d time.Duration) StreamOption {
	return func(s *streamSpec) (err error) {
		s.IdleAfter, err = build.Length("the idle time", d, time.Millisecond)
		return err
	}
}

// Endless declares that the source never ends by itself. A sink that waits for its end is then a build error.
func Endless() StreamOption {
	return func(s *streamSpec) error { s.endless = true; return nil }
}

// ReadStream gives the elements of an unbounded source, in the global window.
func ReadStream[T, P any](p *Pipeline, source StreamSource[T, P], options ...StreamOption) Collection[T] {
	spec := &streamSpec{TimeSpec: graph.TimeSpec{IdleAfter: build.DefaultIdle}}
	position, err := graph.TypeOf[P]()
	if err != nil {
		err = fmt.Errorf("the position type: %w", err)
	} else if source == nil {
		err = errors.New("the source is nil")
	}
	for _, o := range options {
		if o != nil {
			err = errors.Join(err, o(spec))
		}
	}
	exec := graph.Exec{Stream: &streamExec[T, P]{source, position}, Forgets: spec.forgets, Endless: spec.endless, Location: build.LocationOf(source)}
	if d, ok := source.(Discoverer[P]); ok {
		exec.Discoverer = discoverer[P]{d}
	}
	if l, ok := source.(CheckpointListener[P]); ok {
		exec.Checkpointed = func(ctx context.Context, at graph.Vector) error { return l.Checkpointed(ctx, graph.Rows[P](at)) }
	}
	return Collection[T]{r: p.builder().Add(build.Step{
		Node:    graph.Node{Kind: graph.KindStream, Name: "ReadStream", Time: &spec.TimeSpec, Exec: exec},
		Outputs: []build.Out{{Value: graph.TypeOf[T]}}, About: build.Describe(source), Err: err,
	})}
}

type discoverer[P any] struct{ Discoverer[P] }

func (d discoverer[P]) Discover(ctx context.Context, known graph.Vector) (graph.Vector, error) {
	found, err := d.Discoverer.Discover(ctx, graph.Rows[P](known))
	return &graph.Slice[P]{Rows: found}, err
}

type streamExec[T, P any] struct {
	source   StreamSource[T, P]
	position *graph.Type
}

func (s *streamExec[T, P]) PositionType() *graph.Type { return s.position }

func (s *streamExec[T, P]) Splits(ctx context.Context) (graph.Vector, error) {
	positions, err := s.source.Splits(ctx)
	if _, grows := s.source.(Discoverer[P]); err == nil && (len(positions) < 1 && !grows || len(positions) > graph.MaxParallelism) {
		err = fmt.Errorf("the source has %d splits, outside 1 to %d", len(positions), graph.MaxParallelism)
	}
	return &graph.Slice[P]{Rows: positions}, err
}

func (s *streamExec[T, P]) Open(task *graph.Task, positions graph.Vector, split int) (graph.StreamReader, error) {
	reader, err := s.source.Open(task.Context, graph.Rows[P](positions)[split])
	if err != nil {
		return nil, err
	}
	return &streamReader[T, P]{reader: reader}, nil
}

type streamReader[T, P any] struct {
	reader StreamReader[T, P]
	values graph.Slice[T]
	times  []graph.Time
	ended  bool
}

func (r *streamReader[T, P]) Next(ctx context.Context) (graph.StreamEvent, error) {
	event := graph.StreamEvent{Watermark: graph.MinTime}
	if r.ended {
		return event, io.EOF
	}
	b, err := r.reader.Next(ctx)
	n := len(b.Elements)
	// Only the bare io.EOF is the end: one that is wrapped tells of a failure.
	r.ended = err == io.EOF //nolint:errorlint
	interrupted := ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
	switch {
	case r.ended && n == 0:
		return event, io.EOF
	case err != nil && !r.ended && !interrupted:
		return event, fmt.Errorf("reading the stream: %w", err)
	case b.Times != nil && len(b.Times) != n:
		return event, fmt.Errorf("the source gave %d elements and %d timestamps", n, len(b.Times))
	case !b.Watermark.IsZero():
		event.Watermark = graph.TimeOf(b.Watermark)
	}
	r.values.Rows, r.times = b.Elements, slices.Grow(r.times[:0], n)[:n]
	for i, t := range b.Times {
		r.times[i] = graph.TimeOf(t)
	}
	for i := len(b.Times); i < n; i++ {
		r.times[i] = event.Watermark
	}
	event.Values, event.Times = &r.values, r.times
	if parts, ok := r.reader.(interface{ Lanes() (uint64, []graph.Lane) }); ok {
		event.Lane, event.Lanes = parts.Lanes()
	}
	return event, nil
}

func (r *streamReader[T, P]) Position(dst graph.Vector) {
	all := dst.(*graph.Slice[P])
	all.Rows = append(all.Rows, r.reader.Position())
}

func (r *streamReader[T, P]) Backlog() (Backlog, bool) {
	if b, ok := r.reader.(Backlogged); ok {
		return b.Backlog(), true
	}
	return Backlog{}, false
}

func (r *streamReader[T, P]) Close() error { return r.reader.Close() }
