package sdk

import (
	"iter"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

func keyedOut[K, V any]() build.Out { return build.Out{Key: graph.TypeOf[K], Value: graph.TypeOf[V]} }

// KeyBy gives each element the key that f finds for it.
func KeyBy[T, K any](c Collection[T], f func(T) K) Keyed[K, T] {
	return Keyed[K, T]{r: build.RowForRow(addKernel(c.r, "KeyBy", f, build.Out{Key: graph.TypeOf[K]}, func() kernel {
		keys := new(graph.Slice[K])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			if err := mapRows(task, sized(keys, in.Len()), in, 0, f); err != nil {
				return err
			}
			return out(graph.Batch{Keys: keys, Values: in.Values})
		}
	}))}
}

// MapToPairs turns each element into a key and a value.
func MapToPairs[T, K, V any](c Collection[T], f func(T) (K, V)) Keyed[K, V] {
	return Keyed[K, V]{r: build.RowForRow(addKernel(c.r, "MapToPairs", f, keyedOut[K, V](), func() kernel {
		keys, values := new(graph.Slice[K]), new(graph.Slice[V])
		return rowForRow(c.r, values, func(task *graph.Task, in graph.Batch, lo, hi int) error {
			src := graph.Rows[T](in.Values)[lo:hi]
			stop, ks, vs := task.Stop, sized(keys, values.Len())[lo:][:len(src)], values.Rows[lo:][:len(src)]
			at := lo
			defer build.Blame(in, &at)
			for i := range src {
				if at = lo + i; stop.Load() {
					return task.Err()
				}
				ks[i], vs[i] = f(src[i])
			}
			return nil
		}, func(_ graph.Batch, n int) graph.Batch {
			keys.SetLen(n)
			return graph.Batch{Keys: keys, Values: values}
		})
	}))}
}

// FlatMapToPairs gives all the keys and values that f yields for each element.
func FlatMapToPairs[T, K, V any](c Collection[T], f func(T) iter.Seq2[K, V]) Keyed[K, V] {
	return Keyed[K, V]{r: addKernel(c.r, "FlatMapToPairs", f, keyedOut[K, V](), func() kernel {
		e := newPairEmitter[K, V]()
		yield := func(k K, v V) bool { return e.yieldPair(k, v) }
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			rows := graph.Rows[T](in.Values)
			return e.each(in, func(i int) {
				if seq := f(rows[i]); seq != nil {
					seq(yield)
				}
			})
		}
	})}
}

// FromPairs makes a keyed collection of pairs.
func FromPairs[K, V any](c Collection[KV[K, V]]) Keyed[K, V] {
	return MapToPairs(c, func(kv KV[K, V]) (K, V) { return kv.Key, kv.Value }).Named("FromPairs")
}

// Pairs gives each key and value as one element.
func Pairs[K, V any](k Keyed[K, V]) Collection[KV[K, V]] {
	return Collection[KV[K, V]]{r: pairs[K, V](k.r)}
}

func pairs[K, V any](in build.Ref) build.Ref {
	return mapPairs(in, "Pairs", false, func(k K, v V) KV[K, V] { return KV[K, V]{k, v} })
}

// MapPairs gives f of each key and value.
func MapPairs[K, V, U any](k Keyed[K, V], f func(K, V) U) Collection[U] {
	return Collection[U]{r: mapPairs(k.r, "MapPairs", false, f)}
}

// MapValuesWithKey is [MapValues] for a function that needs the key too.
func MapValuesWithKey[K, V, W any](k Keyed[K, V], f func(K, V) W) Keyed[K, W] {
	return Keyed[K, W]{r: mapPairs(k.r, "MapValues", true, f)}
}

func mapPairs[K, V, U any](in build.Ref, name string, keepsKey bool, f func(K, V) U) build.Ref {
	return build.RowForRow(addKernel(in, name, f, build.Out{KeepsKey: keepsKey, Value: graph.TypeOf[U]}, func() kernel {
		mapped := new(graph.Slice[U])
		return rowForRow(in, mapped, func(task *graph.Task, in graph.Batch, lo, hi int) error {
			keys := graph.Rows[K](in.Keys)[lo:hi]
			stop, values, dst := task.Stop, graph.Rows[V](in.Values)[lo:][:len(keys)], mapped.Rows[lo:][:len(keys)]
			at := lo
			defer build.Blame(in, &at)
			for i := range keys {
				if at = lo + i; stop.Load() {
					return task.Err()
				}
				dst[i] = f(keys[i], values[i])
			}
			return nil
		}, func(in graph.Batch, _ int) graph.Batch {
			if !keepsKey {
				in.Keys = nil
			}
			return graph.Batch{Keys: in.Keys, Values: mapped}
		})
	}))
}

// MapValues replaces each value by f of it, and keeps its key.
func MapValues[K, V, W any](k Keyed[K, V], f func(V) W) Keyed[K, W] {
	return Keyed[K, W]{r: build.RowForRow(addKernel(k.r, "MapValues", f, build.Out{KeepsKey: true, Value: graph.TypeOf[W]}, mapKernel(k.r, f)))}
}

// FlatMapValues replaces each value by all that f yields for it, under the same key.
func FlatMapValues[K, V, W any](k Keyed[K, V], f func(V) iter.Seq[W]) Keyed[K, W] {
	return Keyed[K, W]{r: addKernel(k.r, "FlatMapValues", f, build.Out{KeepsKey: true, Value: graph.TypeOf[W]}, func() kernel {
		e := newPairEmitter[K, W]()
		var key K
		yield := func(w W) bool { return e.yieldPair(key, w) }
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			keys, values := graph.Rows[K](in.Keys), graph.Rows[V](in.Values)
			return e.each(in, func(i int) {
				if seq := f(values[i]); seq != nil {
					key = keys[i]
					seq(yield)
				}
			})
		}
	})}
}

// Rekey turns each key and value into another key and value.
func Rekey[K, V, K2, V2 any](k Keyed[K, V], f func(K, V) (K2, V2)) Keyed[K2, V2] {
	return Keyed[K2, V2]{r: build.RowForRow(addKernel(k.r, "Rekey", f, keyedOut[K2, V2](), func() kernel {
		newKeys, newValues := new(graph.Slice[K2]), new(graph.Slice[V2])
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			keys := graph.Rows[K](in.Keys)
			stop, values := task.Stop, graph.Rows[V](in.Values)[:len(keys)]
			ks, vs := sized(newKeys, len(keys))[:len(keys)], sized(newValues, len(keys))[:len(keys)]
			at := 0
			defer build.Blame(in, &at)
			for i := range keys {
				if at = i; stop.Load() {
					return task.Err()
				}
				ks[i], vs[i] = f(keys[i], values[i])
			}
			at = -1
			return out(graph.Batch{Keys: newKeys, Values: newValues})
		}
	}))}
}

// FlatRekey calls f with each key and value, and gives the keys and values that it emits.
func FlatRekey[K, V, K2, V2 any](k Keyed[K, V], f func(key K, value V, emit func(K2, V2))) Keyed[K2, V2] {
	return Keyed[K2, V2]{r: addKernel(k.r, "FlatRekey", f, keyedOut[K2, V2](), func() kernel {
		e := newPairEmitter[K2, V2]()
		emit := e.emitFunc()
		return func(task *graph.Task, in graph.Batch, out graph.Receiver) error {
			e.start(task, out)
			keys, values := graph.Rows[K](in.Keys), graph.Rows[V](in.Values)
			return e.each(in, func(i int) { f(keys[i], values[i], emit) })
		}
	})}
}
