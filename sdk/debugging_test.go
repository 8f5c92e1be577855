package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/io/textio"
	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/window"
	"github.com/millrace/millrace/transforms"
)

func isLong(s string) bool { return len(s) > 3 }

func TestLabelsSayWhatAndWhere(t *testing.T) {
	type row struct{ A int }
	build := func(dir string) *graph.Graph {
		p := sdk.NewPipeline()
		parquetio.Read[row](p, dir+"/orders.parquet")
		rows, _ := csvio.ReadWithRejects[row](p, dir+"/exports/*.csv")
		lines := textio.Read(p, dir+"/a.txt").Named("notes")
		for range 2 {
			lines = lines.Filter(isLong)
		}
		textio.Write(lines.Filter(func(string) bool { return true }), dir+"/out")
		rows.Distinct()
		rows.Distinct()
		g, err := p.Graph()
		require.NoError(t, err)
		return g
	}
	g := build("/data")
	var titles, paths []string
	for _, n := range g.Nodes {
		titles, paths = append(titles, n.Title), append(paths, n.Path())
		assert.Regexp(t, `^`+regexp.QuoteMeta(n.Title)+` \(debugging_test.go:\d+\)$`, n.Label())
	}
	assert.Equal(t, []string{
		"Read orders.parquet", "Read exports/*.csv", "SeparateRejects", "notes", "Filter isLong", "Filter#2 isLong", "Filter", "Write out",
		"Distinct/AsKeys", "Distinct/Combine", "Distinct/Keys", "Distinct/AsKeys", "Distinct/Combine", "Distinct/Keys",
	}, titles)
	assert.Equal(t, []string{"Read", "Read#2", "SeparateRejects", "notes", "Filter", "Filter#2", "Filter#3", "Write"}, paths[:8], "state is stored under these")
	before := g.Fingerprint()
	g.Nodes[0].Title = "Read yesterday.parquet"
	assert.Equal(t, before, g.Fingerprint())
}

func TestAFailureKnowsItsElement(t *testing.T) {
	type (
		words = sdk.Collection[string]
		keyed = sdk.Keyed[int, string]
	)
	const secret = "secret"
	try := func(s string) string {
		if s == secret {
			panic("refused")
		}
		return s
	}
	check := func(s string) error {
		if s == secret {
			return errors.New("refused")
		}
		return nil
	}
	one := func(s string) iter.Seq[string] { return slices.Values([]string{try(s)}) }
	plain := map[string]func(words){
		"Map":          func(c words) { sdk.Map(c, try) },
		"Abort":        func(c words) { sdk.Map(c, func(s string) int { sdk.Abort(check(s)); return 0 }) },
		"Filter":       func(c words) { c.Filter(func(s string) bool { return try(s) == "" }) },
		"FlatMap":      func(c words) { sdk.FlatMap(c, one) },
		"FlatMapSlice": func(c words) { sdk.FlatMapSlice(c, func(s string) []string { return []string{try(s)} }) },
		"KeyBy":        func(c words) { sdk.KeyBy(c, try) },
		"MapToPairs":   func(c words) { sdk.MapToPairs(c, func(s string) (int, string) { return 0, try(s) }) },
		"Do":           func(c words) { sdk.Do(c, func(_ *sdk.Context, s string, _ func(int)) error { return check(s) }) },
		"PartitionBy":  func(c words) { sdk.Collect(c.PartitionBy(2, func(s string) int { return len(try(s)) % 2 })) },
		"Timestamps": func(c words) {
			window.Timestamps(c, func(s string) time.Time { return time.Unix(int64(len(try(s))), 0) })
		},
		"Call": func(c words) {
			transforms.Call(c, func(_ context.Context, s string) (int, error) { return 0, check(s) })
		},
		"Combine": func(c words) {
			sdk.Combine(c, sdk.CombineFn[string, int, int]{Add: func(n int, s string) int { return n + len(try(s)) }, Merge: func(a, b int) int { return a + b }})
		},
		"MapPartition": func(c words) {
			sdk.MapPartition(c, func(all iter.Seq[string]) iter.Seq[int] {
				for s := range all {
					try(s)
				}
				return nil
			})
		},
		"behind an emitter": func(c words) {
			sdk.Map(sdk.Do(sdk.Map(c, strings.ToUpper), func(_ *sdk.Context, s string, emit func(string)) error { emit(strings.ToLower(s)); return nil }), try)
		},
		"in a loop": func(c words) {
			sdk.Collect(iteration.Repeat(c, 2, func(_ *iteration.Body, c words) words { return sdk.Map(c, try) }))
		},
	}
	byKey := map[string]func(keyed){
		"Filter":    func(k keyed) { k.Filter(func(_ int, s string) bool { return try(s) == "" }) },
		"MapValues": func(k keyed) { sdk.MapValues(k, try) },
		"MapPairs":  func(k keyed) { sdk.MapPairs(k, func(_ int, s string) string { return try(s) }) },
		"Rekey":     func(k keyed) { sdk.Rekey(k, func(n int, s string) (string, int) { return try(s), n }) },
		"DoValues": func(k keyed) {
			sdk.DoValues(k, func(_ *sdk.Context, _ int, s string, _ func(int)) error { return check(s) })
		},
	}
	failsOn := func(name, element string, add func(words)) {
		for _, r := range []sdk.Runner{direct.New(), adaptive.New()} {
			p, all := sdk.NewPipeline(), slices.Repeat([]string{"a", "bc"}, 1500)
			all[1234] = secret
			add(sdk.Create(p, all...))
			_, err := p.Run(t.Context(), r)
			step, ok := errors.AsType[*graph.StepError](err)
			require.True(t, ok, "%s: %v", name, err)
			assert.Equal(t, element, step.Element, name)
			assert.ErrorContains(t, err, "refused", name)
			assert.NotContains(t, fmt.Sprintf("%+v", err), secret, name)
			assert.NotRegexp(t, `\(\{?0x`, err.Error(), "%s: arguments are data too", name)
			assert.NotContains(t, err.Error(), "millrace/internal/", "%s: the stack ends at the step", name)
		}
	}
	for name, add := range plain {
		failsOn(name, `"secret"`, add)
	}
	for name, add := range byKey {
		failsOn(name, `6 → "secret"`, func(c words) { add(sdk.KeyBy(c, func(s string) int { return len(s) })) })
	}
}

func TestPeekPrintsAFewInEachRun(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer func(old *os.File) { os.Stderr = old }(os.Stderr)
	os.Stderr = log
	p := sdk.NewPipeline()
	keyed := sdk.KeyBy(sdk.Create(p, slices.Repeat([]string{"\x1b"}, 5000)...).Peek(2), func(string) int { return 7 })
	sdk.GroupByKey(keyed).Peek(9)
	for _, r := range []sdk.Runner{direct.New(), adaptive.New()} {
		_, err = p.Run(t.Context(), r)
		require.NoError(t, err)
	}
	require.NoError(t, log.Close())
	got, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	assert.Regexp(t, `^((peek debugging_test.go:\d+: "\\x1b"\n){2}peek \S+ 7 → \[("\\x1b" ){5}…\]\n){2}$`, string(got))
}

func TestARefusedTypeGetsAdvice(t *testing.T) {
	p := sdk.NewPipeline()
	sdk.Create(p, map[string]any{})
	sdk.Create(p, struct{ Err error }{})
	_, err := p.Graph()
	assert.ErrorContains(t, err, "json.RawMessage")
	assert.ErrorContains(t, err, "keep the error's text in a string")
}
