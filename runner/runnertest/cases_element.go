package runnertest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/window"
	"github.com/millrace/millrace/transforms"
)

var elementCases = []definition{
	{Case{Name: "Elementwise"}, elementwise},
	{Case{Name: "Batches"}, batches},
	{Case{Name: "WindowedBatches"}, windowedBatches},
	{Case{Name: "Closures"}, closures},
	{Case{Name: "Pairs"}, pairSteps},
	{Case{Name: "Flatten"}, flatten},
	{Case{Name: "Values"}, values},
	{Case{Name: "LongForm"}, longForm},
	{Case{Name: "LongFormKeyed"}, longFormKeyed},
	{Case{Name: "SideInputs"}, sideInputs},
}

func elementwise(j *job) {
	const n = 5000
	numbers := sdk.Create(j.p, upTo(n)...)
	odd := func(v int) bool { return v%2 == 1 }
	expect(j, "Create", numbers, upTo(n))
	expect(j, "Map", sdk.Map(numbers, strconv.Itoa), mapped(upTo(n), strconv.Itoa))
	expect(j, "Filter", numbers.Filter(odd), filtered(upTo(n), odd))
	expect(j, "Filter that keeps nothing", numbers.Filter(func(int) bool { return false }), nil)
	expect(j, "Map of nothing", sdk.Map(sdk.Create[int](j.p), strconv.Itoa), nil)
	expect(j, "FlatMap", sdk.FlatMap(sdk.Create(j.p, "a b", "", " c a "), strings.FieldsSeq), of("a", "b", "c", "a"))
	expect(j, "FlatMap of much from little", sdk.FlatMap(sdk.Create(j.p, 0, n), func(count int) iter.Seq[int] {
		if count == 0 {
			return nil
		}
		return slices.Values(upTo(count))
	}), upTo(n))

	expect(j, "FlatMapSlice", sdk.FlatMapSlice(sdk.Create(j.p, 0, 2, n), upTo), append(upTo(n), 0, 1))

	// Holding every element back also shows that kept values stay intact.
	expect(j, "MapPartition", sdk.MapPartition(sdk.Map(numbers, strconv.Itoa).Reshuffle(), func(in iter.Seq[string]) iter.Seq[string] {
		return slices.Values(slices.Collect(in))
	}), mapped(upTo(n), strconv.Itoa))
	expect(j, "MapPartition abandoned", sdk.MapPartition(numbers.Gather(), func(in iter.Seq[int]) iter.Seq[string] {
		return func(yield func(string) bool) {
			for range in {
				yield("first")
				return
			}
		}
	}), of("first"))

	chain := numbers
	for range 10 {
		chain = sdk.Map(chain, func(v int) int { return v + 1 })
	}
	expect(j, "a chain", chain, upTo(n + 10)[10:])
	expect(j, "Apply", sdk.Apply(numbers, "Small", func(c sdk.Collection[int]) sdk.Collection[int] {
		return c.Filter(odd).Filter(func(v int) bool { return v < 6 })
	}), of(1, 3, 5))
	sdk.Map(numbers, strconv.Itoa).Named("ReadByNothing")
}

// countTo gives the numbers below each element.
func countTo(_ context.Context, counts []int, out *sdk.Buffer[int]) error {
	for _, count := range counts {
		for i := range count {
			out.Rows = append(out.Rows, i)
			if err := out.Send(); err != nil {
				return err
			}
		}
	}
	return nil
}

func batches(j *job) {
	const n = 5000
	numbers := sdk.Create(j.p, upTo(n)...)
	even := func(v int) bool { return v%2 == 0 }
	expect(j, "in place", sdk.FlatMapBatches(numbers, func(_ context.Context, in []int, out *sdk.Buffer[int]) error {
		out.Rows = slices.DeleteFunc(in, func(v int) bool { return !even(v) })
		return nil
	}), filtered(upTo(n), even))
	expect(j, "another reader of the input", numbers, upTo(n))
	expect(j, "much from little", sdk.FlatMapBatches(sdk.Create(j.p, 0, 2, 3*n), countTo), append(upTo(3*n), 0, 1))
	expect(j, "of nothing", sdk.FlatMapBatches(sdk.Create[int](j.p), countTo), nil)
}

func windowedBatches(j *job) {
	in := timed(j, event{"a", 1, 3}, event{"a", 2, 4}, event{"b", 1, 4}, event{"a", 0, 12}, event{"b", 2, 25})
	counted := sdk.FlatMapBatches(window.Into(in.Values(), window.Fixed(seconds(10))), countTo)
	expect(j, "stamps", sdk.Map(window.Reify(counted), func(s window.Stamped[int]) string {
		return fmt.Sprintf("%s %d: %d", windowText(s.Window), s.Time.Unix(), s.Value)
	}), of("[0,10) 3: 0", "[0,10) 4: 0", "[0,10) 4: 0", "[0,10) 4: 1", "[20,30) 25: 0", "[20,30) 25: 1"))
}

func described[T any](c sdk.Collection[T]) sdk.Collection[string] {
	return sdk.Map(c, func(v T) string { return fmt.Sprintf("%T %v", v, v) })
}

func closures(j *job) {
	numbers := sdk.Create(j.p, 1, 10)
	for _, factor := range of(2, 3) {
		scaled := sdk.Map(numbers, func(v int) int { return v * factor })
		expect(j, fmt.Sprint("the closure that captures ", factor), scaled, of(factor, 10*factor))
	}
	expect(j, "a generic helper at int", described(numbers), of("int 1", "int 10"))
	expect(j, "a generic helper at string", described(sdk.Create(j.p, "x")), of("string x"))
	expect(j, "a method value", sdk.Map(sdk.Create(j.p, "ab"), strings.NewReplacer("a", "b").Replace), of("bb"))
}

func pairSteps(j *job) {
	words := sdk.Create(j.p, "ash", "elm", "alder")
	k := sdk.KeyBy(words, func(w string) string { return w[:1] })
	expectPairs(j, "KeyBy", k, of(kv("a", "ash"), kv("e", "elm"), kv("a", "alder")))
	expect(j, "Keys", k.Keys(), of("a", "a", "e"))
	expect(j, "Values", k.Values(), of("ash", "elm", "alder"))
	expectPairs(j, "Filter", k.Filter(func(key, w string) bool { return key == "a" && len(w) == 3 }), of(kv("a", "ash")))
	expectPairs(j, "MapValues", sdk.MapValues(k, func(w string) int { return len(w) }), of(kv("a", 3), kv("e", 3), kv("a", 5)))
	glue := func(key, w string) string { return key + ":" + w }
	expectPairs(j, "MapValuesWithKey", sdk.MapValuesWithKey(k, glue), of(kv("a", "a:ash"), kv("e", "e:elm"), kv("a", "a:alder")))
	expect(j, "MapPairs", sdk.MapPairs(k, glue), of("a:ash", "e:elm", "a:alder"))
	expectPairs(j, "FlatMapValues", sdk.FlatMapValues(k, func(w string) iter.Seq[string] { return strings.SplitSeq(w, "l") }),
		of(kv("a", "ash"), kv("e", "e"), kv("e", "m"), kv("a", "a"), kv("a", "der")))
	expectPairs(j, "Rekey", sdk.Rekey(k, func(key, w string) (int, string) { return len(w), key }), of(kv(3, "a"), kv(3, "e"), kv(5, "a")))
	expectPairs(j, "FlatRekey", sdk.FlatRekey(k, func(key, w string, emit func(string, int)) {
		for i := 3; i < len(w); i++ {
			emit(key+w[i:], i)
		}
	}), of(kv("aer", 3), kv("ar", 4)))
	expectPairs(j, "MapToPairs", sdk.MapToPairs(words, func(w string) (int, byte) { return len(w), w[1] }),
		of(kv(3, byte('s')), kv(3, byte('l')), kv(5, byte('l'))))
	expectPairs(j, "FlatMapToPairs", sdk.FlatMapToPairs(sdk.Create(j.p, []string{"x", "y"}, nil), slices.All[[]string]), of(kv(0, "x"), kv(1, "y")))
	expectMap(j, "AsKeys", sdk.AsKeys(words), map[string]struct{}{"ash": {}, "elm": {}, "alder": {}})
	verify(j, "CollectPairs of FromPairs", sdk.CollectPairs(createPairs(j, kv(1, "x"), kv(1, "x"))).Slice, of(kv(1, "x"), kv(1, "x")))
}

func flatten(j *job) {
	a, b, empty := sdk.Create(j.p, 1, 2), sdk.Create(j.p, 2, 3), sdk.Create[int](j.p)
	expect(j, "with itself", sdk.Flatten(a, a), of(1, 1, 2, 2))
	expect(j, "of one", sdk.Flatten(a), of(1, 2))
	expect(j, "with an empty input", a.Flatten(empty, b), of(1, 2, 2, 3))
	expect(j, "of empty inputs", empty.Flatten(empty), nil)
	expect(j, "nested, as a diamond", a.Flatten(b).Flatten(sdk.Map(a.Flatten(a), func(v int) int { return -v })), of(1, 2, 2, 3, -1, -1, -2, -2))
	left, right := transforms.Count(a), transforms.Count(b)
	expectMap(j, "of hashed inputs, then a sum", transforms.SumPerKey(left.Flatten(right, left)), map[int]int64{1: 2, 2: 3, 3: 1})
}

type record struct {
	Name    *string
	Tags    []string
	Raw     []byte
	Scores  map[string]*int
	Maybe   sdk.Optional[[]int]
	Nested  [][]int16
	Fixed   [2]float32
	Took    time.Duration
	private *record
}

func values(j *job) {
	records := []record{
		{},
		{Name: new("")}, {Name: new("x")},
		{Tags: []string{}}, {Tags: []string{""}}, {Tags: []string{"\xff\x00", "é"}},
		{Raw: []byte{}}, {Raw: []byte{0}},
		{Scores: map[string]*int{}}, {Scores: map[string]*int{"": nil}}, {Scores: map[string]*int{"": new(0)}},
		{Maybe: some[[]int](nil)}, {Maybe: some([]int{})},
		{Nested: [][]int16{nil, {}, {-1}}}, {Fixed: [2]float32{0.5, float32(math.Inf(-1))}, Took: -1},
		{private: &record{}}, {private: &record{private: &record{Name: new("deep")}}},
	}
	c := sdk.Create(j.p, records...)
	expect(j, "null, empty and missing through a shuffle", c.Reshuffle(), records)
	expect(j, "as keys", c.Flatten(c).Distinct(), records)
	expectMap(j, "in a group", sdk.GroupByKey(sdk.KeyBy(c, func(record) bool { return true })), map[bool]sdk.Group[record]{true: sdk.GroupOf(records...)})

	expect(j, "pointers", sdk.Create(j.p, nil, new(""), new("a")).Reshuffle(), of(nil, new(""), new("a")))
	expect(j, "Peek", sdk.Create(j.p, 1, 2, 2).Peek(0), of(1, 2, 2))
	expect(j, "bytes", sdk.Create(j.p, nil, []byte{}, []byte{0}).Reshuffle(), of(nil, []byte{}, []byte{0}))
	expect(j, "elements of no size", sdk.Create(j.p, struct{}{}, struct{}{}).Reshuffle(), make([]struct{}, 2))
	expect(j, "extreme integers", sdk.Create[uint64](j.p, 0, math.MaxUint64).Reshuffle(), of[uint64](0, math.MaxUint64))
	expect(j, "the sign of a zero that is no key", sdk.Map(sdk.Create(j.p, 0, negativeZero).Reshuffle(), math.Signbit), of(false, true))
	zoned := sdk.Create(j.p, time.Time{}, time.Unix(86400, 1).In(time.FixedZone("east", 3600))).Reshuffle()
	expect(j, "the zone of a time that is no key", sdk.Map(zoned, formatTime), of("0001-01-01T00:00:00Z", "1970-01-02T01:00:00.000000001+01:00"))
}

var negativeZero = math.Copysign(0, -1)

func formatTime(t time.Time) string { return t.Format(time.RFC3339Nano) }

func longForm(j *job) {
	const n = 3000
	numbers := sdk.Create(j.p, upTo(n)...)
	texts, halves, unread, unused := sdk.NewOutput[string](j.p), sdk.NewOutput[float64](j.p), sdk.NewOutput[int](j.p), sdk.NewOutput[int](j.p)
	seen, never := sdk.NewCounter(j.p, "seen"), sdk.NewCounter(j.p, "never")
	sizes := sdk.NewDistribution(j.p, "sizes")
	level, unset := sdk.NewGauge(j.p, "level"), sdk.NewGauge(j.p, "unset")
	evens := sdk.Do(numbers, func(ctx *sdk.Context, v int, emit func(int)) error {
		seen.Add(ctx, 1)
		sizes.Observe(ctx, int64(v)-10)
		unread.Emit(ctx, v)
		if v%2 == 0 {
			emit(v)
		} else {
			texts.Emit(ctx, strconv.Itoa(v))
		}
		if v == 7 {
			level.Set(ctx, -7)
			halves.Emit(ctx, 3.5)
			halves.Emit(ctx, 3.5)
		}
		return ctx.Err()
	}, texts, halves, unread, unused)
	expect(j, "the main output", evens, filtered(upTo(n), func(v int) bool { return v%2 == 0 }))
	expect(j, "a further output", texts.Collection(), mapped(filtered(upTo(n), func(v int) bool { return v%2 == 1 }), strconv.Itoa))
	expect(j, "a further output, shuffled", transforms.Sum(halves.Collection()), of(7.0))
	expect(j, "an output with nothing", unused.Collection(), nil)

	// A step that nothing reads still runs, and two steps can share a counter.
	again := sdk.NewCounter(j.p, "seen")
	sdk.Do(evens.Reshuffle(), func(ctx *sdk.Context, _ int, _ func(int)) error {
		again.Add(ctx, 2)
		return nil
	})
	verifyOne(j, "a counter", seen.Value, 2*n)
	verifyOne(j, "a counter by name", func(r *sdk.Result) int64 { return r.Metrics()["seen"].Sum }, 2*n)
	verifyOne(j, "an untouched counter", never.Value, 0)
	verifyOne(j, "a distribution", sizes.Value, sdk.Summary{Count: n, Sum: n*(n-1)/2 - 10*n, Min: -10, Max: n - 11})
	verifyOne(j, "a gauge", func(r *sdk.Result) sdk.Pair[int64, bool] { return pair(level.Value(r)) }, pair(int64(-7), true))
	verifyOne(j, "an untouched gauge", func(r *sdk.Result) sdk.Pair[int64, bool] { return pair(unset.Value(r)) }, pair(int64(0), false))

	finished := sdk.NewOutput[int](j.p)
	sums := sdk.DoTask(numbers, func(ctx *sdk.Context) (sdk.DoFn[int, int], error) {
		sum, count := 0, 0
		return sdk.DoFn[int, int]{
			Process:  func(v int, _ func(int)) error { sum, count = sum+v, count+1; return nil },
			Finish:   func(emit func(int)) error { emit(sum); finished.Emit(ctx, count); return j.dir.note("finish") },
			Teardown: func() error { return j.dir.note("teardown") },
		}, j.dir.note("setup")
	}, finished)
	expect(j, "what tasks emit as they finish", transforms.Sum(sums), of(n*(n-1)/2))
	expect(j, "what they emit to a further output", transforms.Sum(finished.Collection()), of(n))
	j.expectBalanced("setup", "finish")
	j.expectBalanced("setup", "teardown")
}

func longFormKeyed(j *job) {
	const n = 3000
	offset, zeros := sdk.AsSingle(sdk.Create(j.p, 10)), sdk.NewOutput[int](j.p)
	k := sdk.DoToPairs(sdk.Create(j.p, upTo(n)...), func(ctx *sdk.Context, v int, emit func(int, int)) error {
		emit(v, v%3)
		emit(v, offset.Get(ctx))
		return nil
	}, offset).Reduce(add)
	expect(j, "DoToPairs and DoPairs", sdk.DoPairs(k, func(ctx *sdk.Context, key, v int, emit func([2]int)) error {
		emit([2]int{key, v - offset.Get(ctx)})
		return nil
	}, offset), mapped(upTo(n), func(v int) [2]int { return [2]int{v, v % 3} }))

	// Each key is emitted as its own value, up to twice, and key 1 for more than a batch.
	copies := func(key int) int {
		if key == 1 {
			return 5000
		}
		return key % 3
	}
	repeated := sdk.DoValues(k, func(ctx *sdk.Context, key, v int, emit func(int)) error {
		if v == offset.Get(ctx) {
			zeros.Emit(ctx, key)
		}
		for range copies(key) {
			emit(key)
		}
		return nil
	}, offset, zeros)
	expectPairs(j, "DoValues", repeated.Reduce(add),
		mapped(filtered(upTo(n), func(v int) bool { return v%3 != 0 }), func(v int) sdk.KV[int, int] { return kv(v, v*copies(v)) }))
	expect(j, "a further output of DoValues", zeros.Collection(), filtered(upTo(n), func(v int) bool { return v%3 == 0 }))
}

func sideInputs(j *job) {
	numbers := sdk.Create(j.p, 3, 1, 2)
	total, all := sdk.AsSingle(transforms.Sum(numbers)), sdk.AsList(numbers)
	sorted, none := sdk.AsList(sdk.Create(j.p, scrambled(3000)...).Sort(cmp.Compare[int])), sdk.AsList(sdk.Create[string](j.p))
	names := sdk.AsMap(createPairs(j, kv(1, "one"), kv(3, "three"), kv(4, "four")))
	expect(j, "one collection as main and side input", sdk.Do(numbers, func(ctx *sdk.Context, v int, emit func(string)) error {
		name, ok := names.Get(ctx).Get(v)
		emit(fmt.Sprintf("%d/%d %v %q %v", v, total.Get(ctx), slices.Sorted(slices.Values(all.Get(ctx))), name, ok))
		return nil
	}, total, all, names), of(`1/6 [1 2 3] "one" true`, `2/6 [1 2 3] "" false`, `3/6 [1 2 3] "three" true`))

	one := sdk.Create(j.p, 0)
	expect(j, "sorted, empty and walked side inputs", sdk.Do(one, func(ctx *sdk.Context, _ int, emit func(string)) error {
		emit(fmt.Sprint("sorted ", slices.Equal(sorted.Get(ctx), upTo(3000))))
		emit(fmt.Sprint("empty ", len(none.Get(ctx))))
		emit(fmt.Sprint("keys ", names.Get(ctx).Len()))
		for _, name := range names.Get(ctx).All() {
			emit(name)
		}
		return nil
	}, sorted, none, names), of("sorted true", "empty 0", "keys 3", "one", "three", "four"))

	expect(j, "a side input at set-up", sdk.DoTask(numbers, func(ctx *sdk.Context) (sdk.DoFn[int, int], error) {
		base := 100 * total.Get(ctx)
		return sdk.DoFn[int, int]{Process: func(v int, emit func(int)) error { emit(base + v); return nil }}, nil
	}, total), of(601, 602, 603))

	floats := sdk.AsMap(createPairs(j, kv(negativeZero, "zero"), kv(math.NaN(), "nan")))
	expect(j, "look-ups by the rule for keys", sdk.Do(sdk.Create(j.p, 0, -math.NaN(), 1), func(ctx *sdk.Context, x float64, emit func(string)) error {
		name, _ := floats.Get(ctx).Get(x)
		emit(name)
		return nil
	}, floats), of("zero", "nan", ""))
}
