package sdk

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/build"
)

// Collection is a bag of elements of type T: the output of one step, and the
// input of any number.
//
// The zero value belongs to no pipeline. A step applied to it is a build error of
// the pipeline that the calling goroutine is building.
type Collection[T any] struct {
	_ [0]*T
	r build.Ref
}

// Data is satisfied by [Collection] and [Keyed], as the type C.
type Data[C any] interface {
	Named(name string) C
	Pipeline() *Pipeline
	ref() build.Ref
}

func (c Collection[T]) ref() build.Ref { return c.r }

// Pipeline returns the pipeline that the collection belongs to.
func (c Collection[T]) Pipeline() *Pipeline { return build.Owner[Pipeline](c.r.B) }

// Named names the step that made the collection. On the result of a composite
// transform, such as [Apply] or a loop gives, it names the whole composite.
func (c Collection[T]) Named(name string) Collection[T] {
	c.r.Rename(name)
	return c
}

// Parallelism fixes the number of tasks of the step that made the collection.
// Later steps that need no shuffle follow it.
func (c Collection[T]) Parallelism(tasks int) Collection[T] {
	c.r.SetParallelism(tasks)
	return c
}

// ResultType chooses how the collection reaches the steps that read it, in place
// of the runner's choice. Those steps are then not fused with the one that made it.
func (c Collection[T]) ResultType(t partitioning.ResultType) Collection[T] {
	c.r.SetResultType(t)
	return c
}

// Filter keeps the elements for which keep is true.
func (c Collection[T]) Filter(keep func(T) bool) Collection[T] {
	return Collection[T]{r: build.Filters(addKernel(c.r, "Filter", keep, build.Out{}, filterKernel(keep)))}
}

// Distinct keeps one of each set of elements that are equal as keys.
func (c Collection[T]) Distinct() Collection[T] {
	return Collection[T]{r: distinct(c.r)}
}

// Reshuffle deals the elements out evenly over the tasks of the next steps. Use
// it after a step that makes much from little.
func (c Collection[T]) Reshuffle() Collection[T] {
	return Collection[T]{r: shuffle(c.r, "Reshuffle", partitioning.Rebalance)}
}

// Gather brings all elements to one task.
func (c Collection[T]) Gather() Collection[T] {
	return Collection[T]{r: shuffle(c.r, "Gather", partitioning.Global)}.Parallelism(1)
}

// Broadcast gives each of a number of tasks a copy of every element, so that the
// result has that many times the elements.
func (c Collection[T]) Broadcast(tasks int) Collection[T] {
	return Collection[T]{r: shuffle(c.r, "Broadcast", partitioning.Broadcast)}.Parallelism(tasks)
}

// PartitionBy sends each element to the task, from 0 to tasks-1, that place names.
func (c Collection[T]) PartitionBy(tasks int, place func(T) int) Collection[T] {
	return Collection[T]{r: placed(c.r, "PartitionBy", partitioning.Custom, tasks, build.NilFunc(place == nil), place)}
}

// PartitionByRange makes one more task than there are bounds, which must be in
// order. Task i gets the elements from bounds[i-1] up to, but not with, bounds[i].
func (c Collection[T]) PartitionByRange(bounds []T, compare func(a, b T) int) Collection[T] {
	place, err := placeInRange(bounds, compare)
	return Collection[T]{r: placed(c.r, "PartitionByRange", partitioning.Range, len(bounds)+1, err, place)}
}

// Reduce folds all elements into one with f, which must be associative and
// commutative. An empty collection stays empty.
func (c Collection[T]) Reduce(f func(a, b T) T) Collection[T] {
	return Collection[T]{r: reduceAll(c.r, f)}
}

// Flatten is [Flatten] as a method.
func (c Collection[T]) Flatten(others ...Collection[T]) Collection[T] { return Flatten(c, others...) }

// Flatten gives the elements of all its inputs, which are all [Collection] or
// all [Keyed]. One that is given twice counts twice.
func Flatten[C Data[C]](first C, others ...C) C {
	inputs := []build.Ref{first.ref()}
	for _, c := range others {
		inputs = append(inputs, c.ref())
	}
	return build.Wrap[C](build.Add(build.Step{
		Node: graph.Node{Kind: graph.KindFlatten, Name: "Flatten"}, Inputs: inputs,
		Partitioner: partitioning.Rebalance, Outputs: build.Same,
	}))
}

// Step is a step with no output, such as a sink.
type Step struct{ r build.Ref }

func (s Step) ref() build.Ref { return s.r }

// Named names the step.
func (s Step) Named(name string) Step {
	s.r.Rename(name)
	return s
}

// Parallelism fixes the number of the step's tasks, and so of a sink's shards.
func (s Step) Parallelism(tasks int) Step {
	s.r.SetParallelism(tasks)
	return s
}
