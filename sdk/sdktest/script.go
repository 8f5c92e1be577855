package sdktest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

// Script is an unbounded source that plays a list of events: elements, moves of
// the watermark and moves of the clock. All that follows from one event happens
// before the next, so a test of windows, triggers and timers needs no sleep. After
// the last event the input ends, and every open window fires.
//
// Processing time starts at 1970 UTC, and moves only by [Script.Advance]. The
// scripts of one pipeline take turns, an event each, and the clock is that of the
// one that is furthest on.
type Script[T any] struct {
	events           []scriptEvent[T]
	watermark, clock graph.Time
	err              error
}

type scriptEvent[T any] struct {
	values               []T
	at, watermark, clock graph.Time
}

// NewScript returns a script with no events.
func NewScript[T any]() *Script[T] { return &Script[T]{watermark: graph.MinTime} }

func (s *Script[T]) add(at graph.Time, values []T) *Script[T] {
	s.events = append(s.events, scriptEvent[T]{slices.Clone(values), at, s.watermark, s.clock})
	return s
}

// Add gives elements that all have one timestamp.
func (s *Script[T]) Add(at time.Time, values ...T) *Script[T] { return s.add(graph.TimeOf(at), values) }

// Watermark moves the watermark, which cannot go back.
func (s *Script[T]) Watermark(to time.Time) *Script[T] {
	t := graph.TimeOf(to)
	if t < s.watermark && s.err == nil {
		s.err = fmt.Errorf("event %d moves the watermark back, from %v to %v", len(s.events)+1, s.watermark, t)
	}
	s.watermark = t
	return s.add(0, nil)
}

// Advance moves processing time on, by whole milliseconds.
func (s *Script[T]) Advance(by time.Duration) *Script[T] {
	length, err := build.Length(fmt.Sprintf("the clock's move in event %d", len(s.events)+1), by, 0)
	if s.clock += length; s.err == nil {
		s.err = err
	}
	return s.add(0, nil)
}

// Read gives the elements of the script as it is now, in the global window.
func (s *Script[T]) Read(p *sdk.Pipeline) sdk.Collection[T] {
	return build.Wrap[sdk.Collection[T]](build.Of(p).Add(build.Step{
		Node: graph.Node{
			Kind: graph.KindStream, Name: "Script", Time: &graph.TimeSpec{Scripted: true},
			Exec: graph.Exec{Stream: scriptStream[T](slices.Clone(s.events))},
		},
		Outputs: []build.Out{{Value: graph.TypeOf[T]}}, Err: s.err,
	}))
}

// scriptStream has the number of the next event as its position.
type scriptStream[T any] []scriptEvent[T]

func (scriptStream[T]) PositionType() *graph.Type {
	t, _ := graph.TypeOf[int]() // an int can be encoded
	return t
}

func (scriptStream[T]) Splits(context.Context) (graph.Vector, error) {
	return &graph.Slice[int]{Rows: []int{0}}, nil
}

func (s scriptStream[T]) Open(_ *graph.Task, positions graph.Vector, split int) (graph.StreamReader, error) {
	return &scriptReader[T]{s, graph.Rows[int](positions)[split]}, nil
}

type scriptReader[T any] struct {
	events []scriptEvent[T]
	next   int
}

func (r *scriptReader[T]) Next(context.Context) (graph.StreamEvent, error) {
	if r.next >= len(r.events) {
		return graph.StreamEvent{}, io.EOF
	}
	e := r.events[r.next]
	r.next++
	return graph.StreamEvent{
		Values: &graph.Slice[T]{Rows: e.values}, Times: slices.Repeat([]graph.Time{e.at}, len(e.values)),
		Watermark: e.watermark, Clock: e.clock,
	}, nil
}

func (r *scriptReader[T]) Position(dst graph.Vector) {
	all := dst.(*graph.Slice[int])
	all.Rows = append(all.Rows, r.next)
}

func (r *scriptReader[T]) Close() error { return nil }
