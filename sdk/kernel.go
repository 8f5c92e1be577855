package sdk

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// kernel is the loop of a short-form step over one batch. It is made once for
// each task, and may keep buffers.
type kernel func(task *graph.Task, in graph.Batch, out graph.Receiver) error

// kernelOperator runs a kernel.
type kernelOperator struct {
	kernel kernel
	task   *graph.Task
	out    graph.Receiver
}

func (o *kernelOperator) Start(task *graph.Task, _ []graph.View, outputs []graph.Receiver) error {
	o.task, o.out = task, outputs[0]
	return nil
}

func (o *kernelOperator) Process(in graph.Batch) error { return o.kernel(o.task, in, o.out) }
func (o *kernelOperator) Finish() error                { return nil }
func (o *kernelOperator) Close() error                 { return nil }

func addKernel(in build.Ref, name string, nilFunc bool, out build.Out, newKernel func() kernel) build.Ref {
	return addOperator(in, name, nilFunc, out, func() graph.Operator { return &kernelOperator{kernel: newKernel()} })
}

func addOperator(in build.Ref, name string, nilFunc bool, out build.Out, newOperator func() graph.Operator) build.Ref {
	return build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindTransform, Name: name, Exec: graph.Exec{Transform: newOperator}},
		Inputs: []build.Ref{in}, Outputs: []build.Out{out}, Err: build.NilFunc(nilFunc),
	})
}

// rearranged adds a step that passes on its input's vectors in other roles, with no copy.
func rearranged(in build.Ref, name string, out build.Out, f func(graph.Batch) graph.Batch) build.Ref {
	return build.RowForRow(addKernel(in, name, false, out, func() kernel {
		return func(_ *graph.Task, in graph.Batch, out graph.Receiver) error { return out(f(in)) }
	}))
}

// sized gives a vector n rows, to be overwritten.
func sized[T any](v *graph.Slice[T], n int) []T {
	v.SetLen(n)
	return v.Rows
}

// Every loop that calls a user's function looks at the stop flag each time round,
// because one batch of slow calls could take minutes.

// mapRows is kept out of line because the compiler optimises it less well inside a closure.
//
//go:noinline
func mapRows[T, U any](task *graph.Task, dst *graph.Slice[U], src []T, f func(T) U) error {
	stop, out := task.Stop, sized(dst, len(src))[:len(src)]
	for i := range src {
		if stop.Load() {
			return task.Err()
		}
		out[i] = f(src[i])
	}
	return nil
}

// mapKernel maps values and keeps any keys.
func mapKernel[T, U any](f func(T) U) func() kernel {
	return func() kernel {
		values := new(graph.Slice[U])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			if err := mapRows(task, values, graph.Rows[T](in.Values), f); err != nil {
				return err
			}
			return out(graph.Batch{Keys: in.Keys, Values: values})
		}
	}
}

func filterKernel[T any](keep func(T) bool) func() kernel {
	return func() kernel {
		kept := new(graph.Slice[T])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			src := graph.Rows[T](in.Values)
			stop, dst, n := task.Stop, sized(kept, len(src)), 0
			for i := range src {
				if stop.Load() {
					return task.Err()
				}
				dst[n] = src[i]
				if keep(src[i]) {
					n++
				}
			}
			if kept.Rows = dst[:n]; n == 0 {
				return nil
			}
			return out(graph.Batch{Values: kept})
		}
	}
}

// emitter collects the elements that a user's function gives, and passes them on
// in batches. Its first error sticks.
type emitter[T any] struct {
	values graph.Slice[T]
	// keys, if set, is filled alongside by the emitter's owner.
	keys  graph.Vector
	limit int
	task  *graph.Task
	out   graph.Receiver
	err   error
}

func (e *emitter[T]) start(task *graph.Task, out graph.Receiver) {
	e.task, e.out, e.limit = task, out, task.BatchRows
}

// yield adds an element, and reports whether more are wanted.
func (e *emitter[T]) yield(v T) bool {
	e.values.Rows = append(e.values.Rows, v)
	if len(e.values.Rows) < e.limit && !e.task.Stop.Load() {
		return true
	}
	return e.flush() == nil
}

// emit adds an element for a function that cannot be told to stop, and unwinds it if it must.
func (e *emitter[T]) emit(v T) {
	if !e.yield(v) {
		panic(graph.Abort{Err: e.err})
	}
}

func (e *emitter[T]) flush() error {
	if e.err == nil {
		e.err = e.task.Err()
	}
	batch := graph.Batch{Keys: e.keys, Values: &e.values}
	if e.err == nil && batch.Len() > 0 {
		e.err = e.out(batch)
	}
	if batch.Reset(); e.err != nil {
		e.limit = 0
	}
	return e.err
}

// each calls f for each of n rows, until the task stops or the emitter fails, and flushes.
func (e *emitter[T]) each(n int, f func(row int)) error {
	for i := 0; i < n && e.err == nil && !e.task.Stop.Load(); i++ {
		f(i)
	}
	return e.flush()
}

// pairEmitter is an emitter of keyed elements.
type pairEmitter[K, V any] struct {
	emitter[V]
	keyRows graph.Slice[K]
}

func newPairEmitter[K, V any]() *pairEmitter[K, V] {
	e := new(pairEmitter[K, V])
	e.keys = &e.keyRows
	return e
}

func (e *pairEmitter[K, V]) yieldPair(k K, v V) bool {
	e.keyRows.Rows = append(e.keyRows.Rows, k)
	return e.yield(v)
}
