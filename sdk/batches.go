package sdk

import (
	"context"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// FlatMapBatches is [FlatMap] for a function that takes many elements at once, and
// appends its results to out.Rows. It makes no call for an element, so it suits
// tight loops and code that works on whole slices.
//
// The runner decides where batches end, so f should give the same for an element
// whichever batch it comes in. A batch is never empty. On data with event time, its
// elements have one timestamp and window, which the results keep.
//
// The slices in and out.Rows are lent until f returns. It may reorder or overwrite
// them, but must neither keep them nor make them part of an element. It may keep the
// elements themselves and, as in any step, must not change what they point to. The
// direct runner fails a function that does, or that emits a part of in as an element.
//
// The context is done when the run fails or is cancelled.
func FlatMapBatches[T, U any](c Collection[T], f func(ctx context.Context, in []T, out *Buffer[U]) error) Collection[U] {
	return Collection[U]{r: addKernel(c.r, "FlatMapBatches", f, build.Out{Value: graph.TypeOf[U]}, func() kernel {
		var lent []T
		buffer := new(Buffer[U])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			if err := task.Err(); err != nil || in.Len() == 0 {
				return err
			}
			// Other steps may read the same batch, so f gets a copy.
			lent = append(lent[:0], graph.Rows[T](in.Values)...)
			buffer.task, buffer.out = task, out
			err := f(task.Context, slices.Clip(lent), buffer)
			if err == nil || buffer.err != nil {
				err = buffer.send(1)
			}
			// A function that kept the slice then goes wrong on every run, in a test
			// too, and the direct runner sees that an element made of it has changed.
			clear(lent)
			return err
		}
	})}
}

// Buffer takes the results of a function of [FlatMapBatches]. Use it only from the
// goroutine that the function was called on. The zero Buffer, which a test can pass
// to such a function, keeps all that it is given in Rows.
type Buffer[T any] struct {
	// Rows holds the results that are not yet passed on. It is empty when the
	// function is called. Append to it, or set it to any slice.
	Rows []T

	// own is the memory that Rows starts from. A slice that the function puts in
	// Rows instead is only ever read.
	own   []T
	batch graph.Slice[T]
	task  *graph.Task
	out   graph.Receiver
	err   error
}

// Size returns how many elements make a full batch. It is at least 1, and may
// differ after [Buffer.Send].
func (b *Buffer[T]) Size() int {
	if b.task == nil {
		return len(b.Rows) + 1024
	}
	return b.task.BatchRows
}

// Send passes on the full batches in Rows, and leaves the rest there. It is cheap
// when there are none. A function that is slow, or makes much from little, calls it
// as it goes, and returns the error that it gives once the run is stopping.
func (b *Buffer[T]) Send() error {
	if b.task == nil || len(b.Rows) < b.task.BatchRows && b.err == nil && !b.task.Stop.Load() {
		return nil
	}
	return b.send(b.task.BatchRows)
}

// send passes on batches while at least that many rows are waiting.
func (b *Buffer[T]) send(least int) error {
	rest := b.Rows
	for {
		if b.err == nil {
			b.err = b.task.Err()
		}
		if b.err != nil {
			rest = nil
		}
		if len(rest) < least {
			break
		}
		n := min(len(rest), b.task.BatchRows)
		b.batch.Rows, rest = rest[:n:n], rest[n:]
		b.err = b.out(graph.Batch{Values: &b.batch})
	}
	if len(b.Rows) > len(b.own) {
		b.own = make([]T, len(b.Rows)+len(b.Rows)/2)
	}
	b.Rows, b.batch.Rows = b.own[:copy(b.own, rest)], nil
	return b.err
}
