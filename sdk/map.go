package sdk

import (
	"iter"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// Map gives f of each element.
func Map[T, U any](c Collection[T], f func(T) U) Collection[U] {
	return Collection[U]{r: build.RowForRow(addKernel(c.r, "Map", f, build.Out{Value: graph.TypeOf[U]}, mapKernel(c.r, f)))}
}

// FlatMap gives all that f yields for each element. A nil sequence is empty.
func FlatMap[T, U any](c Collection[T], f func(T) iter.Seq[U]) Collection[U] {
	return Collection[U]{r: addKernel(c.r, "FlatMap", f, build.Out{Value: graph.TypeOf[U]}, func() kernel {
		e := new(emitter[U])
		yield := e.yieldFunc()
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			flatMapRows(e, graph.Rows[T](in.Values), f, yield)
			return e.flush()
		}
	})}
}

//go:noinline
func flatMapRows[T, U any](e *emitter[U], rows []T, f func(T) iter.Seq[U], yield func(U) bool) {
	i := 0
	defer blame(rows, &i)
	for ; i < len(rows) && e.err == nil && !e.stop.Load(); i++ {
		if seq := f(rows[i]); seq != nil {
			seq(yield)
		}
	}
}

// FlatMapSlice is [FlatMap] for a function that returns a slice.
func FlatMapSlice[T, U any](c Collection[T], f func(T) []U) Collection[U] {
	return Collection[U]{r: addKernel(c.r, "FlatMapSlice", f, build.Out{Value: graph.TypeOf[U]}, func() kernel {
		e := new(emitter[U])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			rows, i := graph.Rows[T](in.Values), 0
			defer build.Blame(in, &i)
			for ; i < len(rows) && e.err == nil && !e.stop.Load(); i++ {
				e.addAll(f(rows[i]))
			}
			return e.flush()
		}
	})}
}

// MapPartition calls f once in each task, with all of the task's elements, and
// gives what it yields. The input can be walked once, and abandoned early. How
// elements are divided among tasks is up to the runner.
func MapPartition[T, U any](c Collection[T], f func(iter.Seq[T]) iter.Seq[U]) Collection[U] {
	return Collection[U]{r: wholeTask(addOperator(c.r, "MapPartition", f, build.Out{Value: graph.TypeOf[U]}, func() graph.Operator {
		return &partitionOperator[T, U]{f: f}
	}))}
}

// partitionOperator runs the user's function as a coroutine, which hands control
// back whenever it has used up a batch.
type partitionOperator[T, U any] struct {
	f       func(iter.Seq[T]) iter.Seq[U]
	e       emitter[U]
	batch   graph.Batch
	pending []T // the end of the batch
	ended   bool
	resume  func() (struct{}, bool)
	stop    func()
}

func (o *partitionOperator[T, U]) Start(task *graph.Task, _ []graph.View, outputs []graph.Receiver) error {
	o.e.start(task, outputs[0])
	o.resume, o.stop = iter.Pull(func(wait func(struct{}) bool) {
		// A panic loses the coroutine's frames as it leaves, so they are taken here.
		defer func() {
			if r := recover(); r != nil {
				panic(build.Recovered(r, o.lastTaken()...))
			}
		}()
		input := func(yield func(T) bool) {
			for !task.Stop.Load() && o.e.err == nil {
				switch {
				case len(o.pending) > 0:
					v := o.pending[0]
					if o.pending = o.pending[1:]; !yield(v) {
						return
					}
				case o.ended || !wait(struct{}{}):
					return
				}
			}
		}
		if seq := o.f(input); seq != nil {
			seq(o.e.yieldFunc())
		}
	})
	return nil
}

func (o *partitionOperator[T, U]) lastTaken() []any {
	if o.batch.Values == nil {
		return nil
	}
	return build.ElementAt(o.batch, o.batch.Len()-len(o.pending)-1)
}

func (o *partitionOperator[T, U]) Process(in graph.Batch) error {
	o.batch, o.pending = in, graph.Rows[T](in.Values)
	o.resume()
	o.batch, o.pending = graph.Batch{}, nil
	return o.e.flush()
}

func (o *partitionOperator[T, U]) Finish() error {
	o.ended = true
	o.resume()
	return o.e.flush()
}

func (o *partitionOperator[T, U]) Close() error {
	if o.stop != nil {
		// What the function yields while it unwinds after a failure goes nowhere.
		o.e.err, o.e.limit, o.e.room = errClosed, 0, 0
		o.stop()
	}
	return nil
}
