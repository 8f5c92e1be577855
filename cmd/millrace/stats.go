package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/internal/format/jsonval"
	"github.com/millrace/millrace/internal/value/show"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms"
)

// value is one of a column, as text.
type value struct {
	Column int32
	Text   string
}

// tally is a value, and how often it occurs.
type tally struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// bound is the least or the greatest value, if there is one.
type bound struct {
	Set        bool
	Rank, Text string
}

// extent is what some rows show of a column, with no need to count values.
type extent struct {
	Rows, Nulls int64
	Min, Max    bound
}

func (a extent) merge(b extent) extent {
	if b.Min.Set && (!a.Min.Set || b.Min.Rank < a.Min.Rank) {
		a.Min = b.Min
	}
	if b.Max.Set && (!a.Max.Set || b.Max.Rank > a.Max.Rank) {
		a.Max = b.Max
	}
	return extent{a.Rows + b.Rows, a.Nulls + b.Nulls, a.Min, a.Max}
}

// measure passes on each value of a column that is not null, and returns their extent.
func measure(f arrow.Field, a arrow.Array, each func(text string)) (extent, error) {
	e := extent{Rows: int64(a.Len())}
	cells, err := jsonval.NewCells(f, a)
	if err != nil {
		return e, err
	}
	var rank ranker
	if !jsonval.HoldsJSON(f) {
		rank = rankerOf(a)
	}
	var spelled []byte
	scratch := make([]byte, 0, 64)
	for i := range a.Len() {
		if cells.IsNull(i) {
			e.Nulls++
			continue
		} else if spelled, err = spell(cells, spelled[:0], i); err != nil {
			return e, err
		}
		text := string(spelled)
		if cells.Form == jsonval.Bare && text == "-0.0" {
			text = "0.0" // they are one value
		}
		if each(text); rank == nil {
			continue
		}
		if r := rank(scratch, i); r != nil && (!e.Min.Set || string(r) < e.Min.Rank || string(r) > e.Max.Rank) {
			b := bound{true, string(r), text}
			e = e.merge(extent{Min: b, Max: b})
		}
	}
	return e, nil
}

// columnStats is all that is said of a column.
type columnStats struct {
	column
	Nulls     int64   `json:"nulls"`
	Distinct  int64   `json:"distinct"`
	Min       *string `json:"min,omitempty"`
	Max       *string `json:"max,omitempty"`
	Commonest []tally `json:"commonest"`
}

type tableStats struct {
	Rows    int64         `json:"rows"`
	Columns []columnStats `json:"columns"`
}

// stats counts exactly, within the memory budget.
func (t *tableCommand) stats(ctx context.Context, top int) (s tableStats, _ error) {
	var schema atomic.Pointer[arrow.Schema]
	var extents sdk.Collected[sdk.KV[int32, extent]]
	var distinct sdk.Collected[sdk.KV[int32, int64]]
	var commonest sdk.Collected[sdk.KV[int32, []tally]]
	result, err := t.run(ctx, func(records sdk.Collection[arrow.Record]) error {
		parts := sdk.NewOutput[sdk.KV[int32, extent]](records.Pipeline())
		values := sdk.Do(records, func(ctx *sdk.Context, rec arrow.Record, emit func(value)) error {
			schema.Store(rec.Schema())
			for i, f := range rec.Schema().Fields() {
				e, err := measure(f, rec.Column(i), func(text string) { emit(value{int32(i), text}) })
				if err != nil {
					return fmt.Errorf("column %q: %w", f.Name, err)
				}
				parts.Emit(ctx, sdk.KV[int32, extent]{Key: int32(i), Value: e})
			}
			return nil
		}, parts)
		tallies := sdk.Rekey(transforms.Count(values), func(v value, n int64) (int32, tally) { return v.Column, tally{v.Text, n} })
		repeated := tallies.Filter(func(_ int32, t tally) bool { return t.Count > 1 })
		extents = sdk.CollectPairs(sdk.FromPairs(parts.Collection()).Reduce(extent.merge))
		distinct = sdk.CollectPairs(transforms.CountPerKey(tallies))
		commonest = sdk.CollectPairs(transforms.TopPerKey(repeated, top, func(a, b tally) int {
			return cmp.Or(cmp.Compare(a.Count, b.Count), cmp.Compare(b.Value, a.Value))
		}))
		return nil
	})
	if s.Columns = []columnStats{}; err != nil || schema.Load() == nil {
		return s, err
	}
	for _, f := range schema.Load().Fields() {
		s.Columns = append(s.Columns, columnStats{column: columnOf(f), Commonest: []tally{}})
	}
	err = cmp.Or(
		fill(s.Columns, result, distinct, func(c *columnStats, n int64) { c.Distinct = n }),
		fill(s.Columns, result, commonest, func(c *columnStats, top []tally) { c.Commonest = top }),
		fill(s.Columns, result, extents, func(c *columnStats, e extent) {
			if c.Nulls, s.Rows = e.Nulls, e.Rows; e.Min.Set {
				c.Min, c.Max = &e.Min.Text, &e.Max.Text
			}
		}))
	return s, err
}

func fill[V any](columns []columnStats, result *sdk.Result, from sdk.Collected[sdk.KV[int32, V]], set func(*columnStats, V)) error {
	all, err := from.Slice(result)
	for _, kv := range all {
		set(&columns[kv.Key], kv.Value)
	}
	return err
}

func statsCommand(flags *flag.FlagSet) action {
	top := flags.Uint("top", 3, "how many of each column's commonest `values` to show")
	asJSON := flags.Bool("json", false, "print JSON")
	return func(ctx context.Context, t *tableCommand) ([]byte, error) {
		s, err := t.stats(ctx, int(min(*top, 1<<20)))
		if err != nil {
			return nil, err
		} else if *asJSON {
			return formatJSON(s, nil)
		}
		rows := [][]string{{"COLUMN", "TYPE", "NULLS", "DISTINCT", "MIN", "MAX", "COMMONEST"}}
		for _, c := range s.Columns {
			least, greatest := "", ""
			if c.Min != nil {
				least, greatest = brief(*c.Min), brief(*c.Max)
			}
			var common []string
			for _, v := range c.Commonest {
				common = append(common, fmt.Sprintf("%s (%s)", brief(v.Value), show.Count(v.Count)))
			}
			rows = append(rows, []string{c.Name, brief(c.Type), show.Count(c.Nulls), show.Count(c.Distinct), least, greatest, strings.Join(common, ", ")})
		}
		return fmt.Appendf(nil, "%s rows\n\n%s", show.Count(s.Rows), table(rows)), nil
	}
}
