package iteration

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

// Solution adds a keyed solution set to a loop. It starts as initial, which comes
// from outside the loop and has no key twice. In each round, update is called for
// each of the deltas, in any order, with the key's entry if there is one; it returns
// the new entry and whether to store it, and changes neither argument. A round so
// costs what changes.
//
// Solution returns the entries that the round stored, each once and for use in the
// body, and the whole set after the last round, for use outside.
func Solution[K, V, D any](
	b *Body, initial sdk.Keyed[K, V], deltas sdk.Keyed[K, D], update func(entry sdk.Optional[V], delta D) (V, bool),
) (changed, final sdk.Keyed[K, V]) {
	apply := func(state graph.Vector, present []bool, entries []int32, deltas graph.Vector, changed []int32) []int32 {
		values, ds := graph.Rows[V](state), graph.Rows[D](deltas)
		at := 0
		defer build.Blame(graph.Batch{Values: deltas}, &at)
		for i, e := range entries {
			var entry sdk.Optional[V]
			if at = i; present[e] {
				entry = sdk.Optional[V]{Value: values[e], OK: true}
			}
			if v, store := update(entry, ds[i]); store {
				values[e], present[e], changed = v, true, append(changed, e)
			}
		}
		return changed
	}
	set := build.Add(build.Step{
		Node:   graph.Node{Kind: graph.KindSolution, Name: "Solution", Exec: graph.Exec{Update: apply}},
		Inputs: []build.Ref{build.Unwrap(Once(b, initial)), build.Unwrap(deltas)}, Partitioner: partitioning.Hash,
		Outputs: []build.Out{{KeepsKey: true}, {KeepsKey: true}}, Err: build.NilFunc(update == nil),
	})
	whole := build.Ref{B: set.B, Node: set.Node, Output: 1}
	return build.Wrap[sdk.Keyed[K, V]](set), Last(b, build.Wrap[sdk.Keyed[K, V]](whole))
}

// Workset updates a solution set until it stops changing, and gives it. The first
// workset is the whole initial set. In each round, propose turns the workset into
// deltas, update applies them as in [Solution], and the entries that it stored are
// the next workset. Its steps are per-round.
func Workset[K, V, D any](
	initial sdk.Keyed[K, V],
	propose func(b *Body, workset sdk.Keyed[K, V]) sdk.Keyed[K, D],
	update func(entry sdk.Optional[V], delta D) (V, bool),
	options ...Option,
) sdk.Keyed[K, V] {
	if initial.Pipeline() == nil {
		return build.Wrap[sdk.Keyed[K, V]](build.Stray("Workset"))
	}
	final := build.Wrap[sdk.Keyed[K, V]](build.Ref{B: build.Unwrap(initial).B})
	if propose == nil {
		initial.Pipeline().Fail(build.NilFunc(true))
		return final
	}
	Run(initial.Pipeline(), PerRound, func(b *Body) {
		workset, feed := Variable(b, initial)
		var changed sdk.Keyed[K, V]
		changed, final = Solution(b, initial, propose(b, workset), update)
		feed(changed)
	}, append([]Option{Named("Workset")}, options...)...)
	build.Unwrap(final).LoopGives()
	return final
}
