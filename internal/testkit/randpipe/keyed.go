package randpipe

import (
	"cmp"
	"iter"
	"slices"

	"github.com/millrace/millrace/decimal"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms"
)

// family is the keyed collections of one key type and one value type.
type family interface {
	// step adds an operation.
	step(*generator)
	// allRoundStep adds one that remembers up to that many rounds.
	allRoundStep(g *generator, rounds int)
	side(*generator) side
	// variable picks the start of a keyed variable. The function that it returns
	// adds the variable to a body, and returns the function that feeds it.
	variable(*generator) func() (feed func())
	workset(g *generator, rounds int)
	messages(g *generator, rounds int)
	// leave brings what nothing reads out of a loop, and finish collects it.
	leave(g *generator, rounds int)
	finish(*generator)
}

type typed[K, V any] struct {
	key   keyType[K]
	value valueType[V]
}

func newFamily[K, V any](key keyType[K], value valueType[V]) family { return &typed[K, V]{key, value} }

func (f *typed[K, V]) pool(s *scope) *[]*node[sdk.Keyed[K, V]] {
	if s.keyed[f] == nil {
		s.keyed[f] = new([]*node[sdk.Keyed[K, V]])
	}
	return s.keyed[f].(*[]*node[sdk.Keyed[K, V]])
}

func (f *typed[K, V]) offer(s *scope, c sdk.Keyed[K, V], bound size) {
	*f.pool(s) = append(*f.pool(s), &node[sdk.Keyed[K, V]]{c: c, size: bound})
}

func (f *typed[K, V]) give(g *generator, c sdk.Keyed[K, V], s size) {
	if s.rows > 2*maxRows {
		c, s = f.reduce(c), s.perKey(1)
	}
	f.offer(g.scope, c, s)
}

func (f *typed[K, V]) take(g *generator) *node[sdk.Keyed[K, V]] {
	switch {
	case g.outer != nil && len(*f.pool(g.outer)) > 0 && g.oneIn(4):
		*f.pool(g.scope) = append(*f.pool(g.scope), enter(g, *f.pool(g.outer)))
	case len(*f.pool(g.scope)) == 0 || g.oneIn(3):
		c, s := f.fromRows(g, g.take())
		f.give(g, tune(g, c), s)
	}
	return draw(g, *f.pool(g.scope))
}

func (f *typed[K, V]) fromRows(g *generator, n *node[rows]) (sdk.Keyed[K, V], size) {
	g.operations[f.key.name+" key"], g.operations[f.value.name+" value"] = true, true
	s := n.size
	if f.key.lossy {
		s.fan = min(s.rows, s.fan*domain/256)
	}
	return sdk.MapToPairs(n.c, func(r row) (K, V) { return f.key.wrap(r.Key, r.Value), f.value.wrap(r.Value) }), s
}

func (f *typed[K, V]) toRow(k K, v V) row { return row{f.key.unwrap(k), f.value.unwrap(v)} }

func (f *typed[K, V]) compare(a, b V) int { return cmp.Compare(f.value.unwrap(a), f.value.unwrap(b)) }

func (f *typed[K, V]) reduce(c sdk.Keyed[K, V]) sdk.Keyed[K, V] {
	return c.Reduce(func(a, b V) V { return f.value.wrap(f.value.unwrap(a) + f.value.unwrap(b)) })
}

// digest folds a group, once in part and then in whole.
func (f *typed[K, V]) digest(group sdk.Group[V], fold func(a, b int64) int64) int64 {
	digest := int64(group.Len())
	for range group.All() {
		digest++
		break
	}
	for v := range group.All() {
		digest = fold(digest, mix(f.value.unwrap(v), 0))
	}
	return digest
}

func (f *typed[K, V]) step(g *generator) {
	in, salt, value := f.take(g), g.salt(), f.value
	switch g.choose("map values", "filter pairs", "flat-map values", "rekey pairs", "hash", "flatten pairs", "unkey", "unkey",
		"aggregate", "aggregate", "aggregate", "aggregate", "join", "join", "join", "join", "join", "co-group") {
	case "map values":
		f.give(g, tune(g, sdk.MapValuesWithKey(in.c, func(k K, v V) V { return value.wrap(mix(f.key.unwrap(k), value.unwrap(v))) })), in.size)
	case "filter pairs":
		f.give(g, tune(g, in.c.Filter(func(k K, _ V) bool { return pick(f.key.unwrap(k), salt, 4) > 0 })), in.size)
	case "flat-map values":
		f.give(g, tune(g, sdk.FlatMapValues(in.c, func(v V) iter.Seq[V] {
			return slices.Values([]V{v, value.wrap(salt)}[:pick(value.unwrap(v), salt, 3)])
		})), in.times(2))
	case "rekey pairs":
		f.give(g, tune(g, f.rekey(in.c, salt)), loose(in.rows))
	case "hash":
		f.give(g, tune(g, in.c.Reshuffle()).Peek(0), in.size)
	case "flatten pairs":
		other := f.take(g)
		f.give(g, tune(g, in.c.Flatten(other.c)), in.plus(other.size))
	case "unkey":
		g.give(tune(g, sdk.MapPairs(in.c, f.toRow)), in.size)
	case "aggregate":
		f.aggregate(g, in, 1)
	case "join":
		f.join(g, in)
	case "co-group":
		f.coGroup(g, in, f.take(g))
	}
}

func (f *typed[K, V]) rekey(c sdk.Keyed[K, V], salt int64) sdk.Keyed[K, V] {
	return sdk.Rekey(c, func(k K, v V) (K, V) { return f.key.wrap(pick(f.key.unwrap(k), salt, 40), f.value.unwrap(v)), v })
}

func (f *typed[K, V]) aggregate(g *generator, in *node[sdk.Keyed[K, V]], rounds int) {
	var out sdk.Keyed[K, V]
	all, value := in.times(rounds), f.value
	switch g.choose("reduce", "count", "decimal sum", "combine", "slice combine", "map combine", "group", "sorted group", "ungroup") {
	case "reduce":
		out = tune(g, f.reduce(in.c))
	case "count":
		out = sdk.MapValues(tune(g, transforms.CountPerKey(in.c)), value.wrap)
	case "decimal sum":
		sums := tune(g, transforms.DecimalSumPerKey(sdk.MapValues(in.c, func(v V) decimal.Decimal { return amount(value.unwrap(v)) })))
		out = sdk.MapValues(sums, func(sum decimal.Decimal) V { return value.wrap(digestOf(sum)) })
	case "combine":
		out = tune(g, sdk.CombinePerKey(in.c, sumFn(value)))
	case "slice combine":
		out = tune(g, sdk.CombinePerKey(in.c, listFn(value)))
	case "map combine":
		out = tune(g, sdk.CombinePerKey(in.c, histogramFn(value)))
	case "group":
		out = sdk.MapValues(tune(g, sdk.GroupByKey(in.c)), func(vs sdk.Group[V]) V { return value.wrap(f.digest(vs, add)) })
	case "sorted group":
		out = sdk.MapValues(tune(g, sdk.GroupByKeySorted(in.c, f.compare)), func(vs sdk.Group[V]) V { return value.wrap(f.digest(vs, mix)) })
	case "ungroup":
		f.give(g, sdk.FlatMapValues(tune(g, sdk.GroupByKey(in.c)), sdk.Group[V].All), all)
		return
	}
	f.give(g, out, all.perKey(1))
}

func (f *typed[K, V]) coGroup(g *generator, left, right *node[sdk.Keyed[K, V]]) {
	f.give(g, sdk.MapValues(tune(g, sdk.CoGroup(left.c, right.c)), func(p sdk.Pair[sdk.Group[V], sdk.Group[V]]) V {
		return f.value.wrap(mix(f.digest(p.Left, add), f.digest(p.Right, add)))
	}), size{domain, 1})
}

// fit cuts down one side, and then the other, until a join gives at most limit rows.
func (f *typed[K, V]) fit(g *generator, left, right *node[sdk.Keyed[K, V]], limit int) (_, _ *node[sdk.Keyed[K, V]]) {
	sides := [2]*node[sdk.Keyed[K, V]]{left, right}
	for _, i := range g.rand.Perm(2) {
		if n := sides[i]; sides[0].joined(sides[1].size).rows > limit {
			keep := max(1, min(5, limit/sides[1-i].rows))
			top := sdk.FlatMapValues(transforms.TopPerKey(n.c, keep, f.compare), slices.Values[[]V])
			sides[i] = &node[sdk.Keyed[K, V]]{c: top, size: n.perKey(keep)}
		}
	}
	return sides[0], sides[1]
}

func (f *typed[K, V]) inner(joined sdk.Keyed[K, sdk.Pair[V, V]]) sdk.Keyed[K, V] {
	return sdk.MapValues(joined, func(p sdk.Pair[V, V]) V { return f.value.wrap(mix(f.value.unwrap(p.Left), f.value.unwrap(p.Right))) })
}

func (f *typed[K, V]) join(g *generator, left *node[sdk.Keyed[K, V]]) {
	kinds := []string{"inner join", "inner join", "left join", "right join", "full join", "semi join", "anti join", "replicated join"}
	if g.body != nil {
		kinds = kinds[:len(kinds)-1]
	}
	kind := g.choose(kinds...)
	if kind == "replicated join" {
		f.replicatedJoin(g, left)
		return
	}
	right := f.take(g)
	if right == left && g.rand.IntN(4) > 0 {
		c, s := f.fromRows(g, g.take())
		right = &node[sdk.Keyed[K, V]]{c: tune(g, c), size: s}
	}
	if g.oneIn(4) {
		// The join may then run in tasks that are divided by another key.
		left = &node[sdk.Keyed[K, V]]{c: f.rekey(f.reduce(left.c), g.salt()), size: loose(left.perKey(1).rows)}
	}
	if g.oneIn(2) {
		left, right = right, left
	}
	if right == left {
		g.operations["self-join"] = true
	}
	bound := left.size
	if kind != "semi join" && kind != "anti join" {
		left, right = f.fit(g, left, right, maxRows)
		bound = left.joined(right.size).plus(left.size).plus(right.size)
	}
	type maybe = sdk.Optional[V]
	present := func(v V) maybe { return maybe{Value: v, OK: true} }
	both := func(l, r maybe) V {
		var digest int64
		for _, side := range []maybe{l, r} {
			if digest = mix(digest, 0); side.OK {
				digest = mix(digest, f.value.unwrap(side.Value))
			}
		}
		return f.value.wrap(digest)
	}
	var out sdk.Keyed[K, V]
	switch kind {
	case "inner join":
		out = f.inner(tune(g, sdk.Join(left.c, right.c)))
	case "left join":
		out = sdk.MapValues(tune(g, sdk.LeftJoin(left.c, right.c)), func(p sdk.Pair[V, maybe]) V { return both(present(p.Left), p.Right) })
	case "right join":
		out = sdk.MapValues(tune(g, sdk.RightJoin(left.c, right.c)), func(p sdk.Pair[maybe, V]) V { return both(p.Left, present(p.Right)) })
	case "full join":
		out = sdk.MapValues(tune(g, sdk.FullJoin(left.c, right.c)), func(p sdk.Pair[maybe, maybe]) V { return both(p.Left, p.Right) })
	case "semi join":
		out = tune(g, sdk.SemiJoin(left.c, right.c))
	case "anti join":
		out = tune(g, sdk.AntiJoin(left.c, right.c))
	}
	// A split join no longer holds each key in one task, and what follows must know.
	if f.give(g, out, bound); g.oneIn(3) {
		f.aggregate(g, draw(g, *f.pool(g.scope)), 1)
	}
}

func (f *typed[K, V]) replicatedJoin(g *generator, in *node[sdk.Keyed[K, V]]) {
	table := g.replicated(200)
	other, bound := in.c, in.size
	if g.oneIn(2) {
		tasks := g.tasks()
		table.c, other = table.c.Parallelism(tasks), sdk.MapValues(other, func(v V) V { return v }).Parallelism(tasks)
	}
	lookup, s := f.fromRows(g, table)
	if bound.joined(s).rows > maxRows {
		// A replicated input cannot be reduced, but each task can cut down its own copy.
		lookup, s = f.firstPerKey(lookup), s.perKey(1)
	}
	if g.oneIn(2) {
		other, lookup = lookup, other
	}
	f.give(g, f.inner(edge(g, sdk.Join(other, lookup))), bound.joined(s))
}

// firstPerKey keeps each key's least value, of a collection that every task has whole.
func (f *typed[K, V]) firstPerKey(c sdk.Keyed[K, V]) sdk.Keyed[K, V] {
	least := sdk.MapPartition(sdk.MapPairs(c, f.toRow), func(all iter.Seq[row]) iter.Seq[row] {
		return slices.Values(slices.CompactFunc(slices.SortedFunc(all, compareRows), func(a, b row) bool { return a.Key == b.Key }))
	})
	return sdk.MapToPairs(least, func(r row) (K, V) { return f.key.wrap(r.Key, r.Value), f.value.wrap(r.Value) })
}

func (f *typed[K, V]) side(g *generator) side {
	lookup := sdk.AsMap(tune(g, f.reduce(f.take(g).c)))
	return side{lookup, func(ctx *sdk.Context) func(row) int64 {
		return func(r row) int64 {
			if v, ok := lookup.Get(ctx).Get(f.key.wrap(r.Key, r.Value)); ok {
				return f.value.unwrap(v)
			}
			return int64(lookup.Get(ctx).Len())
		}
	}}
}

func (f *typed[K, V]) finish(g *generator) {
	for _, n := range *f.pool(g.scope) {
		if !n.read || g.oneIn(6) {
			observe(g, sdk.CollectPairs(n.c), false, func(kv sdk.KV[K, V]) row { return f.toRow(kv.Key, kv.Value) })
		}
	}
}
