package runnertest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/window"
)

var stateCases = []definition{
	{Case{Name: "State"}, state},
	{Case{Name: "BoundedTimers"}, boundedTimers},
	{Case{"EventTimers", Scripts}, eventTimers},
	{Case{"ProcessingTimers", Scripts}, processingTimers},
	{Case{"StateExpires", Scripts}, stateExpires},
}

type emitText = func(string)

func state(j *job) {
	in := timed(j, event{"a", 1, 1}, event{"a", 2, 2}, event{"a", 2, 3}, event{"a", 3, 4}, event{"a", 5, 11}, event{"b", 7, 1})
	total, seen, counts := sdk.NewValueState[int]("total"), sdk.NewBagState[int]("seen"), sdk.NewMapState[int, int]("counts")
	fn := sdk.StatefulFn[string, int, string]{
		Process: func(ctx *sdk.Context, _ string, v int, _ emitText) error {
			sum, _ := total.Get(ctx)
			total.Set(ctx, sum+v)
			seen.Add(ctx, v)
			n, _ := counts.Get(ctx, v)
			counts.Set(ctx, v, n+1)
			counts.Delete(ctx, 1)
			return nil
		},
		OnExpiry: func(ctx *sdk.Context, key string, emit emitText) error {
			sum, _ := total.Get(ctx)
			emit(fmt.Sprintln(key, sum, slices.Sorted(slices.Values(seen.Get(ctx))), maps.Collect(counts.All(ctx))))
			total.Clear(ctx)
			seen.Clear(ctx)
			counts.Clear(ctx)
			if _, ok := total.Get(ctx); ok || seen.Len(ctx)+counts.Len(ctx) > 0 {
				return errors.New("state outlived Clear")
			}
			return nil
		},
	}
	expectWindows(j, "for each key and window", sdk.Stateful(window.Into(in, tenSeconds), fn, total, seen, counts),
		"[0,10) a 8 [1 2 2 3] map[2:2 3:1]\n", "[10,20) a 5 [5] map[5:1]\n", "[0,10) b 7 [7] map[7:1]\n")
	expectWindows(j, "with no timestamps", sdk.Stateful(keyedEvents(sdk.Create(j.p, event{"a", 2, 0}, event{"a", 3, 0})), fn, total, seen, counts),
		"global a 5 [2 3] map[2:1 3:1]\n")
}

func boundedTimers(j *job) {
	in := window.Into(timed(j, event{"a", 1, 1}, event{"a", 2, 2}, event{"b", 4, 13}), tenSeconds)
	first, next, never := sdk.NewEventTimer("first"), sdk.NewEventTimer("next"), sdk.NewEventTimer("never")
	log := sdk.NewBagState[string]("log")
	expectWindows(j, "timers fire in order, once each", sdk.Stateful(in, sdk.StatefulFn[string, int, string]{
		Process: func(ctx *sdk.Context, _ string, _ int, _ emitText) error {
			start := ctx.Window().Start.Time()
			never.Set(ctx, start.Add(seconds(4)))
			next.Set(ctx, start.Add(seconds(7)))
			first.Set(ctx, start.Add(seconds(5)))
			never.Clear(ctx)
			return nil
		},
		OnTimer: func(ctx *sdk.Context, key string, timer sdk.Timer, emit emitText) error {
			log.Add(ctx, fmt.Sprint(timer.Name(), "@", ctx.Timestamp().Unix()))
			if timer == next {
				emit(fmt.Sprint(key, log.Get(ctx)))
			}
			return nil
		},
	}, first, next, never, log), "[0,10) a[first@5 next@7]", "[10,20) b[first@15 next@17]")
}

// buffered keeps each key's values until a timer fires, which set arms.
func buffered(in sdk.Keyed[string, int], timer sdk.Timer, set func(*sdk.Context)) sdk.Collection[string] {
	bag := sdk.NewBagState[int]("bag")
	return sdk.Stateful(in, sdk.StatefulFn[string, int, string]{
		Process: func(ctx *sdk.Context, _ string, v int, _ emitText) error {
			bag.Add(ctx, v)
			set(ctx)
			return nil
		},
		OnTimer: func(ctx *sdk.Context, key string, _ sdk.Timer, emit emitText) error {
			emit(fmt.Sprint(key, slices.Sorted(slices.Values(bag.Get(ctx)))))
			bag.Clear(ctx)
			return nil
		},
	}, bag, timer)
}

func eventTimers(j *job) {
	// Each element moves the timer: a's goes from 6 to 9, and so outlives the watermark of 7.
	in := newScript().add("a", 1, 1).add("b", 2, 1).add("a", 4, 4).mark(7).add("a", 8, 8).add("b", 16, 8).mark(14).add("a", 32, 20).read(j)
	quiet := sdk.NewEventTimer("quiet")
	out := buffered(in, quiet, func(ctx *sdk.Context) { quiet.Set(ctx, ctx.Timestamp().Add(seconds(5))) })
	expect(j, "batches", sdk.Map(window.Reify(out), func(s window.Stamped[string]) string { return fmt.Sprint(s.Value, "@", s.Time.Unix()) }),
		[]string{"b[2]@6", "a[1 4 8]@13", "b[16]@13", "a[32]@25"})
}

func processingTimers(j *job) {
	in := newScript().add("a", 1, 1).wait(3).add("a", 2, 2).add("b", 4, 2).wait(3).add("a", 8, 3).add("b", 16, 3).wait(3).wait(3).read(j)
	flush := sdk.NewProcessingTimer("flush")
	expect(j, "batches", buffered(in, flush, func(ctx *sdk.Context) {
		if !flush.IsSet(ctx) {
			flush.Set(ctx, ctx.Now().Add(seconds(5)))
		}
	}), []string{"a[1 2]", "b[4 16]", "a[8]"})
}

func stateExpires(j *job) {
	in := newScript().add("a", 1, 1).mark(12).add("a", 2, 2).add("a", 4, 12).mark(16).add("a", 8, 3).add("a", 16, 13).read(j)
	total := sdk.NewValueState[int]("total")
	expectWindows(j, "state lasts through the allowed lateness", sdk.Stateful(window.Into(in, tenSeconds, window.AllowedLateness(seconds(5))),
		sdk.StatefulFn[string, int, int]{
			Process: func(ctx *sdk.Context, _ string, v int, _ func(int)) error {
				sum, _ := total.Get(ctx)
				total.Set(ctx, sum+v)
				return nil
			},
			OnExpiry: func(ctx *sdk.Context, _ string, emit func(int)) error {
				sum, _ := total.Get(ctx)
				emit(sum)
				return nil
			},
		}, total), "[0,10) 3", "[10,20) 20")
}
