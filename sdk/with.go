package sdk

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// MapWith is [Map] for a function that also takes a side input.
func MapWith[T, S, U any](c Collection[T], side Side[S], f func(T, S) U) Collection[U] {
	return Collection[U]{r: mapWith(c.r, "MapWith", side, f)}
}

// MapValuesWith is [MapValues] for a function that also takes a side input.
func MapValuesWith[K, V, S, W any](k Keyed[K, V], side Side[S], f func(V, S) W) Keyed[K, W] {
	return Keyed[K, W]{r: mapWith(k.r, "MapValuesWith", side, f)}
}

func mapWith[T, S, U any](in build.Ref, name string, side Side[S], f func(T, S) U) build.Ref {
	d := &doStep{Step: build.Step{
		Node: graph.Node{Kind: graph.KindTransform, Name: name, LongForm: true, Exec: graph.Exec{
			Transform: func() graph.Operator { return &withOperator[T, S, U]{in: in, f: f} },
		}},
		Inputs: []build.Ref{in}, Outputs: []build.Out{{KeepsKey: true, Value: graph.TypeOf[U]}},
	}.Calling(f)}
	return d.add([]Use{side})
}

type withOperator[T, S, U any] struct {
	kernelOperator
	in build.Ref
	f  func(T, S) U
}

func (o *withOperator[T, S, U]) Start(task *graph.Task, sides []graph.View, outputs []graph.Receiver) error {
	var side S
	f := o.f
	apply := mapKernel(o.in, func(v T) U { return f(v, side) })()
	o.kernel = func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
		side = *sides[0].(*S) // it differs from window to window
		return apply(task, in, out)
	}
	return o.kernelOperator.Start(task, nil, outputs)
}
