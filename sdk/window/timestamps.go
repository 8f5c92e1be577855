package window

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

// WatermarkOption configures the watermark that [Timestamps] makes.
type WatermarkOption func(*watermark) error

type watermark graph.TimeSpec

// OutOfOrder lets elements come up to d behind the latest, without being late.
// The default is 0, for timestamps that never go back.
func OutOfOrder(d time.Duration) WatermarkOption {
	return func(s *watermark) (err error) {
		s.Delay, err = build.Length("the time out of order", d, 0)
		return err
	}
}

// IdleAfter sets how long a split or a file may give no element before it stops holding back
// the watermark of the others, and takes theirs on. The default is a minute.
func IdleAfter(d time.Duration) WatermarkOption {
	return func(s *watermark) (err error) {
		s.IdleAfter, err = build.Length("the idle time", d, time.Millisecond)
		return err
	}
}

// AdvanceAfter moves the watermark on with the clock once no element has come
// for d, so that the last windows of a quiet stream fire. Elements that were only
// held up may then be late. By default the watermark waits for the next element.
func AdvanceAfter(d time.Duration) WatermarkOption {
	return func(s *watermark) (err error) {
		s.AdvanceAfter, err = build.Length("the quiet time", d, time.Millisecond)
		return err
	}
}

// Timestamps gives each element the event time that f finds for it, and puts it
// in the global window.
//
// On an unbounded collection it also replaces the watermark, by one that trails
// the latest timestamp. Each source, split and followed file has its own, and the
// least counts, also after a Flatten or a shuffle.
func Timestamps[T any](c sdk.Collection[T], f func(T) time.Time, options ...WatermarkOption) sdk.Collection[T] {
	spec, err := &graph.TimeSpec{IdleAfter: build.DefaultIdle}, build.NilFunc(f == nil)
	for _, o := range options {
		if o != nil {
			err = errors.Join(err, o((*watermark)(spec)))
		}
	}
	stamp := func(task *graph.Task, dst []graph.Time, b graph.Batch) error {
		stop, rows := task.Stop, graph.Rows[T](b.Values)[:len(dst)]
		at := 0
		defer build.Blame(b, &at)
		for i := range rows {
			if at = i; stop.Load() {
				return task.Err()
			}
			t := f(rows[i])
			if dst[i] = graph.TimeOf(t); dst[i] == graph.MinTime || dst[i] == graph.MaxTime {
				return build.FailedOn(graph.Final(fmt.Errorf("the timestamp %v is over 292 million years from 1970", t)), rows[i])
			}
		}
		return nil
	}
	return build.Wrap[sdk.Collection[T]](build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindTimestamp, Name: "Timestamps", Time: spec, Exec: graph.Exec{Timestamps: stamp}},
		Inputs: []build.Ref{build.Unwrap(c)}, Outputs: build.Same, Err: err,
	}))
}
