package adaptive_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

type (
	ints  = sdk.Collection[int64]
	pairs = sdk.Keyed[int64, int64]
)

func upTo(n int64) []int64 {
	all := make([]int64, n)
	for i := range all {
		all[i] = int64(i)
	}
	return all
}

func numbers(p *sdk.Pipeline, n int64) ints { return sdk.Create(p, upTo(n)...) }

func modulo(c ints, m int64) pairs { return sdk.KeyBy(c, func(v int64) int64 { return v % m }) }

func add(a, b int64) int64 { return a + b }

// tap passes elements on, unless f fails.
func tap(c ints, f func(ctx *sdk.Context, v int64) error) ints {
	return sdk.Do(c, func(ctx *sdk.Context, v int64, emit func(int64)) error {
		if err := f(ctx, v); err != nil {
			return err
		}
		emit(v)
		return nil
	})
}

func run(t *testing.T, p *sdk.Pipeline, options ...adaptive.Option) *sdk.Result {
	t.Helper()
	result, err := p.Run(t.Context(), adaptive.New(options...))
	require.NoError(t, err)
	return result
}

func sorted(t *testing.T, c sdk.Collected[int64], result *sdk.Result) []int64 {
	t.Helper()
	all, err := c.Slice(result)
	require.NoError(t, err)
	slices.Sort(all)
	return all
}

// stageOf returns the stage with a step whose path ends in name.
func stageOf(t *testing.T, report *graph.Report, name string) graph.StageReport {
	t.Helper()
	for _, s := range report.Stages {
		if slices.ContainsFunc(s.Steps, func(step string) bool { return strings.HasSuffix(step, name) }) {
			return s
		}
	}
	require.Failf(t, "no such step", "%q is not in\n%v", name, report)
	return graph.StageReport{}
}

func requireEmptyDir(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
