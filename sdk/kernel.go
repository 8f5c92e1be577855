package sdk

import (
	"runtime"
	"unsafe"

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

// A kernel copies each element to its stack frame. If a boundary between pages of memory falls inside
// that copy, the loop takes three times as long. So a kernel that would start within frameBytes of one starts beyond it.
const pageBytes, frameBytes = 4096, 1024

func (o *kernelOperator) Process(in graph.Batch) error {
	if uintptr(unsafe.Pointer(&in))%pageBytes < frameBytes {
		return o.processDeeper(in)
	}
	return o.kernel(o.task, in, o.out)
}

//go:noinline
func (o *kernelOperator) processDeeper(in graph.Batch) error {
	var gap [frameBytes]byte
	err := o.kernel(o.task, in, o.out)
	runtime.KeepAlive(&gap)
	return err
}

func (o *kernelOperator) Finish() error { return nil }
func (o *kernelOperator) Close() error  { return nil }

// addKernel adds a step that calls the user's function f, or with a plain nil none.
func addKernel(in build.Ref, name string, f any, out build.Out, newKernel func() kernel) build.Ref {
	return addOperator(in, name, f, out, func() graph.Operator { return &kernelOperator{kernel: newKernel()} })
}

func addOperator(in build.Ref, name string, f any, out build.Out, newOperator func() graph.Operator) build.Ref {
	return build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindTransform, Name: name, Exec: graph.Exec{Transform: newOperator}},
		Inputs: []build.Ref{in}, Outputs: []build.Out{out},
	}.Calling(f))
}

// rearranged adds a step that passes on its input's vectors in other roles, with no copy.
func rearranged(in build.Ref, name string, out build.Out, f func(graph.Batch) graph.Batch) build.Ref {
	return build.RowForRow(addKernel(in, name, nil, out, func() kernel {
		return func(_ *graph.Task, in graph.Batch, out graph.Receiver) error { return out(f(in)) }
	}))
}

// sized gives a vector n rows, to be overwritten.
func sized[T any](v *graph.Slice[T], n int) []T {
	v.SetLen(n)
	return v.Rows
}

// Every loop that calls a user's function looks at the stop flag each time round,
// because one batch of slow calls could take minutes. It also notes its row in a
// variable, so that a panic can tell its element.

// blame is build.Blame for a slice.
func blame[T any](rows []T, at *int) {
	if r := recover(); r != nil {
		panic(build.Recovered(r, build.ElementAt(graph.Batch{Values: &graph.Slice[T]{Rows: rows}}, *at)...))
	}
}

// mapRows maps a batch's values from row lo on, for as many rows as out has. It is kept out
// of line because the compiler optimises it less well inside a closure.
//
//go:noinline
func mapRows[T, U any](task *graph.Task, out []U, in graph.Batch, lo int, f func(T) U) error {
	stop, src, at := task.Stop, graph.Rows[T](in.Values)[lo:][:len(out)], lo
	defer build.Blame(in, &at)
	for i := range src {
		if at = lo + i; stop.Load() {
			return task.Err()
		}
		out[i] = f(src[i])
	}
	return nil
}

// mapKernel maps values and keeps any keys.
func mapKernel[T, U any](in build.Ref, f func(T) U) func() kernel {
	return func() kernel {
		values := new(graph.Slice[U])
		return rowForRow(in, values, func(task *graph.Task, in graph.Batch, lo, hi int) error {
			return mapRows(task, values.Rows[lo:hi], in, lo, f)
		}, func(in graph.Batch, _ int) graph.Batch { return graph.Batch{Keys: in.Keys, Values: values} })
	}
}

// keptRows lists the rows for which keep is true, in the memory of rows.
//
//go:noinline
func keptRows[T any](task *graph.Task, rows *graph.Slice[int32], src []T, keep func(T) bool) error {
	stop, dst, n, at := task.Stop, sized(rows, len(src)), 0, 0
	defer blame(src, &at)
	for i := range src {
		if at = i; stop.Load() {
			return task.Err()
		}
		dst[n] = int32(i)
		if keep(src[i]) {
			n++
		}
	}
	rows.Rows = dst[:n]
	return nil
}

func filterKernel[T any](keep func(T) bool) func() kernel {
	return func() kernel {
		rows, kept := new(graph.Slice[int32]), new(graph.Slice[T])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			if err := keptRows(task, rows, graph.Rows[T](in.Values), keep); err != nil || rows.Len() == 0 {
				return err
			}
			if rows.Len() == in.Len() {
				return out(in)
			}
			kept.SetLen(0)
			kept.Gather(in.Values, rows.Rows)
			return out(graph.Batch{Values: kept})
		}
	}
}
