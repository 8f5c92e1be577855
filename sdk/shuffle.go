package sdk

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/build"
)

func shuffle(in build.Ref, name string, p partitioning.Partitioner) build.Ref {
	return build.Add(build.Step{
		Node: graph.Node{Kind: graph.KindShuffle, Name: name}, Inputs: []build.Ref{in}, Partitioner: p, Outputs: build.Same,
	})
}

func placed[T any](in build.Ref, name string, p partitioning.Partitioner, tasks int, err error, place func(T) int) build.Ref {
	if tasks < 1 || tasks > graph.MaxParallelism {
		err = fmt.Errorf("%d partitions are outside 1 to %d", tasks, graph.MaxParallelism)
	}
	exec := graph.Exec{Place: func(v graph.Vector, row int) int {
		rows := graph.Rows[T](v)
		defer blame(rows, &row)
		return place(rows[row])
	}}
	return build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindShuffle, Name: name, Parallelism: tasks, Exec: exec},
		Inputs: []build.Ref{in}, Partitioner: p, Outputs: build.Same, Err: err,
	})
}

func placeInRange[T any](bounds []T, compare func(a, b T) int) (func(T) int, error) {
	if compare == nil {
		return nil, build.NilFunc(true)
	}
	if !slices.IsSortedFunc(bounds, compare) {
		return nil, errors.New("the bounds are not in order")
	}
	bounds = slices.Clone(bounds)
	return func(v T) int {
		return sort.Search(len(bounds), func(i int) bool { return compare(v, bounds[i]) < 0 })
	}, nil
}

// Sort orders a collection: within each task, and each task's elements before the
// next one's. The order lasts through steps that need no shuffle, into [Collect]
// and the shards of a sink. Equal elements come in any order.
func (c Collection[T]) Sort(compare func(a, b T) int) Collection[T] {
	return Collection[T]{r: build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindSort, Name: "Sort", Exec: graph.Exec{Compare: comparer[T](compare)}},
		Inputs: []build.Ref{c.r}, Partitioner: partitioning.Range, Outputs: build.Same, Err: build.NilFunc(compare == nil),
	})}
}

type comparer[T any] func(a, b T) int

func (c comparer[T]) Compare(a graph.Vector, i int, b graph.Vector, j int) int {
	return c(graph.Rows[T](a)[i], graph.Rows[T](b)[j])
}

func (c comparer[T]) Sort(task *graph.Task, v graph.Vector, lo, hi int) error {
	slices.SortFunc(graph.Rows[T](v)[lo:hi], func(a, b T) int {
		if task.Stop.Load() {
			panic(graph.Abort{Err: task.Err()})
		}
		return c(a, b)
	})
	return nil
}
