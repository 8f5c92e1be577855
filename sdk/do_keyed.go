package sdk

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// DoPairs is the long form of [MapPairs]: it is [Do] over keys and values.
func DoPairs[K, V, U any](k Keyed[K, V], f func(ctx *Context, key K, value V, emit func(U)) error, uses ...Use) Collection[U] {
	setup := func(ctx *Context) (DoFn[KV[K, V], U], error) {
		return DoFn[KV[K, V], U]{Process: func(kv KV[K, V], emit func(U)) error { return f(ctx, kv.Key, kv.Value, emit) }}, nil
	}
	return Collection[U]{r: addDo(pairs[K, V](k.r), "DoPairs", f, false, setup, uses)}
}

// DoToPairs is the long form of [MapToPairs]: it is [Do] that emits keys and values.
func DoToPairs[T, K, V any](c Collection[T], f func(ctx *Context, element T, emit func(K, V)) error, uses ...Use) Keyed[K, V] {
	setup := func(ctx *Context) (DoFn[T, KV[K, V]], error) {
		var emitKV func(KV[K, V])
		emitPair := func(key K, value V) { emitKV(KV[K, V]{key, value}) }
		return DoFn[T, KV[K, V]]{Process: func(v T, emit func(KV[K, V])) error {
			emitKV = emit
			return f(ctx, v, emitPair)
		}}, nil
	}
	done := addDo(c.r, "DoToPairs", f, false, setup, uses)
	return Keyed[K, V]{r: FromPairs(Collection[KV[K, V]]{r: done}).r.DoneBy(done)}
}

// DoValues is the long form of [MapValuesWithKey]. What f emits has the key that
// it was called with, so the partitioning is kept.
func DoValues[K, V, W any](k Keyed[K, V], f func(ctx *Context, key K, value V, emit func(W)) error, uses ...Use) Keyed[K, W] {
	d := &doStep{Step: build.Step{
		Node:   graph.Node{Kind: graph.KindTransform, Name: "DoValues", LongForm: true},
		Inputs: []build.Ref{k.r}, Outputs: []build.Out{{KeepsKey: true, Value: graph.TypeOf[W]}},
	}.Calling(f)}
	d.Node.Exec.Transform = func() graph.Operator {
		o := &valuesOperator[K, V, W]{f: f}
		o.step, o.ctx = d, Context{builder: k.r.B, sideKeys: d.sides, outputKeys: d.outputs}
		o.setup, o.main.keys = o.newFn, &o.emitted
		return o
	}
	return Keyed[K, W]{r: d.add(uses)}
}

// valuesOperator walks a batch's keys alongside its values.
type valuesOperator[K, V, W any] struct {
	doOperator[V, W]
	f       func(*Context, K, V, func(W)) error
	keys    []K
	row     int
	emitted graph.Slice[K]
}

func (o *valuesOperator[K, V, W]) newFn(ctx *Context) (DoFn[V, W], error) {
	emit := func(w W) {
		o.emitted.Rows = append(o.emitted.Rows, o.keys[o.row])
		o.emit(w)
	}
	return DoFn[V, W]{Process: func(v V, _ func(W)) error {
		o.row++
		return o.f(ctx, o.keys[o.row], v, emit)
	}}, nil
}

func (o *valuesOperator[K, V, W]) Process(in graph.Batch) error {
	o.keys, o.row = graph.Rows[K](in.Keys), -1
	return o.doOperator.Process(in)
}
