package sdk

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/build"
)

// CombineFn folds values of type V into an accumulator of type A, and turns that
// into a result of type O. Runners fold parts of the input separately, before the
// shuffle, and merge them in any order, so the result must not depend on either.
// Any of the functions can fail the step with [Abort].
type CombineFn[V, A, O any] struct {
	// Init makes an empty accumulator. If nil, that is A's zero value.
	Init func() A
	// Add folds in one value. It may change and return acc, but not value.
	Add func(acc A, value V) A
	// Merge folds b into a. It may change and return either.
	Merge func(a, b A) A
	// Result finishes an accumulator. It may be nil if A and O are one type.
	Result func(acc A) O

	// AddBatch, if set, stands in for Add, and saves a call for each value: it
	// folds each values[i] into accs[groups[i]].
	AddBatch func(accs []A, groups []int32, values []V)
}

// CombinePerKey folds the values of each key into one result.
func CombinePerKey[K, V, A, O any](k Keyed[K, V], fn CombineFn[V, A, O]) Keyed[K, O] {
	return Keyed[K, O]{r: addCombine(k.r, "CombinePerKey", fn)}
}

// Combine folds a whole collection into exactly one element, which for an
// empty collection is the result of an empty accumulator.
func Combine[V, A, O any](c Collection[V], fn CombineFn[V, A, O]) Collection[O] {
	return Collection[O]{r: addCombine(c.r, "Combine", fn)}
}

func addCombine[V, A, O any](in build.Ref, name string, fn CombineFn[V, A, O]) build.Ref {
	return build.Add(combineStep(in, name, fn))
}

func combineStep[V, A, O any](in build.Ref, name string, fn CombineFn[V, A, O]) build.Step {
	acc, err := graph.TypeOf[A]()
	switch {
	case err != nil:
		err = fmt.Errorf("the accumulator type: %w", err)
	case fn.Add == nil && fn.AddBatch == nil, fn.Merge == nil:
		err = errors.New("a function that adds or merges is nil")
	case fn.Result == nil && reflect.TypeFor[A]() != reflect.TypeFor[O]():
		err = errors.New("the function Result is nil, and the accumulator is not of the result's type")
	}
	step := build.Step{
		Node:   graph.Node{Kind: graph.KindCombine, Name: name, Exec: graph.Exec{Combiner: &combiner[V, A, O]{fn, acc}}},
		Inputs: []build.Ref{in}, Partitioner: partitioning.Hash,
		Outputs: []build.Out{{KeepsKey: true, Value: graph.TypeOf[O]}}, Err: err,
	}
	if in.Schema().Key == nil {
		step.Partitioner = partitioning.Global
	}
	return step
}

type combiner[V, A, O any] struct {
	fn  CombineFn[V, A, O]
	acc *graph.Type
}

func (c *combiner[V, A, O]) Accumulator() *graph.Type { return c.acc }

func (c *combiner[V, A, O]) Grow(accs graph.Vector, n int) {
	at := accs.Len()
	accs.SetLen(at + n)
	fresh := graph.Rows[A](accs)[at:]
	if c.fn.Init == nil {
		clear(fresh)
		return
	}
	for i := range fresh {
		fresh[i] = c.fn.Init()
	}
}

func (c *combiner[V, A, O]) Add(task *graph.Task, accs graph.Vector, groups []int32, values graph.Vector) error {
	if c.fn.AddBatch != nil {
		c.fn.AddBatch(graph.Rows[A](accs), groups, graph.Rows[V](values))
		return nil
	}
	return foldRows(task, graph.Rows[A](accs), groups, graph.Rows[V](values), c.fn.Add)
}

func (c *combiner[V, A, O]) Merge(task *graph.Task, accs graph.Vector, groups []int32, partials graph.Vector) error {
	return foldRows(task, graph.Rows[A](accs), groups, graph.Rows[A](partials), c.fn.Merge)
}

func foldRows[A, V any](task *graph.Task, accs []A, groups []int32, values []V, f func(A, V) A) error {
	stop, values, at := task.Stop, values[:len(groups)], 0
	defer blame(values, &at)
	for i, g := range groups {
		if at = i; stop.Load() {
			return task.Err()
		}
		acc := &accs[g]
		*acc = f(*acc, values[i])
	}
	return nil
}

func (c *combiner[V, A, O]) Extract(task *graph.Task, dst, accs graph.Vector) error {
	if c.fn.Result == nil {
		dst.SetLen(0)
		dst.Append(accs, 0, accs.Len())
		return nil
	}
	return mapRows(task, sized(dst.(*graph.Slice[O]), accs.Len()), graph.Batch{Values: accs}, 0, c.fn.Result)
}

// addReduce folds with f, starting from the first value.
func addReduce[V, O any](in build.Ref, f func(a, b V) V, result func(Optional[V]) O) build.Ref {
	fn := CombineFn[V, Optional[V], O]{Result: result}
	if f != nil {
		fn.Add = func(a Optional[V], v V) Optional[V] {
			if a.OK {
				v = f(a.Value, v)
			}
			return Optional[V]{v, true}
		}
		fn.Merge = func(a, b Optional[V]) Optional[V] {
			if !b.OK {
				return a
			}
			return fn.Add(a, b.Value)
		}
	}
	step := combineStep(in, "Reduce", fn)
	step.Node.Exec.Combiner = reducer[V]{step.Node.Exec.Combiner, f}
	return build.Add(step)
}

// reducer adds values with one call for each, and copies no accumulator.
type reducer[V any] struct {
	graph.Combiner
	f func(a, b V) V
}

func (r reducer[V]) Add(task *graph.Task, accs graph.Vector, groups []int32, values graph.Vector) error {
	stop, folded, rows := task.Stop, graph.Rows[Optional[V]](accs), graph.Rows[V](values)[:len(groups)]
	at := 0
	defer blame(rows, &at)
	for i, g := range groups {
		if at = i; stop.Load() {
			return task.Err()
		}
		if a := &folded[g]; a.OK {
			a.Value = r.f(a.Value, rows[i])
		} else {
			a.Value, a.OK = rows[i], true
		}
	}
	return nil
}

func reduceAll[T any](in build.Ref, f func(a, b T) T) build.Ref {
	folded := addReduce[T, Optional[T]](in, f, nil)
	return addKernel(folded, "Reduced", nil, build.Out{Value: graph.TypeOf[T]}, func() kernel {
		e := new(emitter[T])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			rows := graph.Rows[Optional[T]](in.Values)
			return e.each(in, func(i int) {
				if rows[i].OK {
					e.yield(rows[i].Value)
				}
			})
		}
	}).DoneBy(folded)
}

func distinct(in build.Ref) (out build.Ref) {
	type none = struct{}
	scope := in.B.Composite("Distinct", func() {
		once := addCombine(asKeys(in), "Combine", CombineFn[none, none, none]{
			AddBatch: func([]none, []int32, []none) {},
			Merge:    func(none, none) none { return none{} },
		})
		out = keysOf(build.Gathers(once, graph.Deduplicates)).DoneBy(once)
	})
	scope.Gives(out)
	return out
}
