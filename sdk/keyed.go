package sdk

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/build"
)

// Keyed is a collection of values of type V, each with a key of type K. Steps
// that cannot change the keys keep their partitioning, so that grouping by the
// same keys again needs no second shuffle.
type Keyed[K, V any] struct {
	_ [0]func(K) V
	r build.Ref
}

// KV is a key and a value as one element.
type KV[K, V any] struct {
	Key   K
	Value V
}

func (k Keyed[K, V]) ref() build.Ref { return k.r }

// Pipeline returns the pipeline that the collection belongs to.
func (k Keyed[K, V]) Pipeline() *Pipeline { return build.Owner[Pipeline](k.r.B) }

// Named is as [Collection.Named].
func (k Keyed[K, V]) Named(name string) Keyed[K, V] {
	k.r.Rename(name)
	return k
}

// Parallelism is as [Collection.Parallelism].
func (k Keyed[K, V]) Parallelism(tasks int) Keyed[K, V] {
	k.r.SetParallelism(tasks)
	return k
}

// ResultType is as [Collection.ResultType].
func (k Keyed[K, V]) ResultType(t partitioning.ResultType) Keyed[K, V] {
	k.r.SetResultType(t)
	return k
}

// Keys gives the key of each element.
func (k Keyed[K, V]) Keys() Collection[K] { return Collection[K]{r: keysOf(k.r)} }

// Values gives the value of each element.
func (k Keyed[K, V]) Values() Collection[V] {
	r := rearranged(k.r, "Values", build.Out{}, func(b graph.Batch) graph.Batch { return graph.Batch{Values: b.Values} })
	if r.Node != nil {
		r.Node.Exec.KeepsValues = true
	}
	return Collection[V]{r: r}
}

// Filter keeps the elements for which keep is true.
func (k Keyed[K, V]) Filter(keep func(K, V) bool) Keyed[K, V] {
	return Keyed[K, V]{r: build.Filters(addKernel(k.r, "Filter", keep, build.Out{KeepsKey: true}, func() kernel {
		e := newPairEmitter[K, V]()
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			keys, values := graph.Rows[K](in.Keys), graph.Rows[V](in.Values)
			return e.each(in, func(i int) {
				if keep(keys[i], values[i]) {
					e.yieldPair(keys[i], values[i])
				}
			})
		}
	}))}
}

// Reduce folds the values of each key into one with f, which must be associative
// and commutative, and must change neither argument.
func (k Keyed[K, V]) Reduce(f func(a, b V) V) Keyed[K, V] {
	return Keyed[K, V]{r: build.NoEmptyPanes(addReduce(k.r, f, func(a Optional[V]) V { return a.Value }))}
}

// Reshuffle brings the elements of each key to one task, without grouping them.
func (k Keyed[K, V]) Reshuffle() Keyed[K, V] {
	return Keyed[K, V]{r: shuffle(k.r, "Reshuffle", partitioning.Hash)}
}

// Flatten is [Flatten] as a method.
func (k Keyed[K, V]) Flatten(others ...Keyed[K, V]) Keyed[K, V] { return Flatten(k, others...) }

func keysOf(in build.Ref) build.Ref {
	return rearranged(in, "Keys", build.Out{Value: build.Known(in.Schema().Key)}, func(b graph.Batch) graph.Batch {
		return graph.Batch{Values: b.Keys}
	})
}

// AsKeys makes each element a key with no value, at no cost.
func AsKeys[T any](c Collection[T]) Keyed[T, struct{}] { return Keyed[T, struct{}]{r: asKeys(c.r)} }

func asKeys(in build.Ref) build.Ref {
	out := build.Out{Key: build.Known(in.Schema().Value), Value: graph.TypeOf[struct{}]}
	return build.RowForRow(addKernel(in, "AsKeys", nil, out, func() kernel {
		nothing := new(graph.Slice[struct{}])
		return func(_ *graph.Task, in graph.Batch, out graph.Receiver) error {
			nothing.SetLen(in.Len())
			return out(graph.Batch{Keys: in.Values, Values: nothing})
		}
	}))
}
