package adaptive_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/io/replicating"
	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
	"github.com/millrace/millrace/sdk/window"
	"github.com/millrace/millrace/transforms"
)

// stepsOf runs a pipeline, and returns its steps' reports by path.
func stepsOf(t *testing.T, p *sdk.Pipeline, options ...adaptive.Option) map[string]graph.StepReport {
	t.Helper()
	result, err := p.Run(t.Context(), adaptive.New(options...))
	require.NoError(t, err)
	steps := map[string]graph.StepReport{}
	for _, s := range result.Report().Steps {
		steps[s.Path] = s
		assert.LessOrEqual(t, s.CPU, s.Time, s.Path)
	}
	return steps
}

func assertRows(t *testing.T, steps map[string]graph.StepReport, want map[string][2]int64, warned ...string) {
	t.Helper()
	for path, rows := range want {
		assert.Equal(t, rows, [2]int64{steps[path].In, steps[path].Out}, path)
	}
	for path, s := range steps {
		assert.Equal(t, slices.Contains(warned, path), s.Warning != "", "%s: %s", path, s.Warning)
	}
}

func createUpTo(p *sdk.Pipeline, n int) sdk.Collection[int] {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return sdk.Create(p, all...)
}

func TestStepsCountTheSameRowsInEveryPlan(t *testing.T) {
	for name, option := range map[string]adaptive.Option{
		"in place": adaptive.Join(adaptive.BroadcastJoin), "partitioned": adaptive.Join(adaptive.PartitionedJoin),
		"pipelined": adaptive.ResultType(partitioning.PipelinedBounded), "stored": adaptive.WorkDir(t.TempDir()),
	} {
		t.Run(name, func(t *testing.T) {
			p, digit := sdk.NewPipeline(), func(v int) int { return v % 10 }
			var calls atomic.Int64
			even := sdk.Do(createUpTo(p, 20_000), func(_ *sdk.Context, v int, emit func(int)) error {
				if calls.Add(1) == 5000 {
					return errors.New("once")
				} else if v%2 == 0 {
					emit(v / 2)
				}
				return nil
			})
			joined := sdk.Join(sdk.KeyBy(even.Reshuffle(), digit), sdk.KeyBy(createUpTo(p, 30), digit))
			sums := transforms.CountPerKey(joined).Values()
			sdk.Collect(sdk.Map(sums.Sort(cmp.Compare).Filter(func(int64) bool { return false }), func(int64) int { return 0 }))
			assertRows(t, stepsOf(t, p, option, adaptive.Parallelism(3), adaptive.Attempts(2)), map[string][2]int64{
				"Create": {0, 20_000}, "Do": {20_000, 10_000}, "Reshuffle": {10_000, 10_000}, "Join": {10_030, 30_000},
				"CountPerKey": {30_000, 10}, "Sort": {10, 10}, "Filter": {10, 0}, "Map": {0, 0},
			}, "Join", "Filter")
		})
	}
}

func TestStepsOfLoopsAndReplicatedInputs(t *testing.T) {
	p, same := sdk.NewPipeline(), func(v int) int { return v }
	table := sdk.KeyBy(replicating.Read(p, sdk.NewSliceSource([]int{1, 2, 3})), same).Named("table")
	found := sdk.Join(sdk.KeyBy(createUpTo(p, 1000), same), table).Named("look up").Keys()
	fixed := sdk.KeyBy(createUpTo(p, 4), same)
	sdk.Collect(iteration.Repeat(found, 5, func(b *iteration.Body, c sdk.Collection[int]) sdk.Collection[int] {
		return sdk.Join(sdk.KeyBy(c, same), iteration.Replay(b, fixed)).Keys()
	}))
	assertRows(t, stepsOf(t, p, adaptive.Parallelism(3)), map[string][2]int64{
		"table": {3, 3}, "look up": {1003, 3}, "Repeat/KeyBy": {15, 15}, "Repeat/Join": {35, 15},
	})
}

func TestStepsOfAStream(t *testing.T) {
	p, at := sdk.NewPipeline(), time.Unix(0, 0)
	events := sdktest.NewScript[string]().Add(at, "a", "b", "a", "c").Read(p)
	counts := transforms.Count(window.Into(events.Filter(func(s string) bool { return s != "c" }), window.Fixed(time.Hour)))
	sdk.CollectPairs(counts.Filter(func(_ string, n int64) bool { return n > 2 }).Named("many"))
	assertRows(t, stepsOf(t, p), map[string][2]int64{"Filter": {4, 3}, "Count/Combine": {3, 2}, "many": {2, 0}}, "many")
}

// A sleep takes at least its time, and under any load, so this holds on every machine.
func TestTimeGoesToTheFusedStepThatTookIt(t *testing.T) {
	p, same := sdk.NewPipeline(), func(v int) int { return v }
	slow := sdk.Map(sdk.Map(createUpTo(p, 5), same), func(v int) int { time.Sleep(100 * time.Millisecond); return v }).Named("slow")
	sdk.Collect(sdk.Map(slow, same).Reshuffle())
	steps := stepsOf(t, p)
	assert.GreaterOrEqual(t, steps["slow"].Time, 500*time.Millisecond)
	assert.Less(t, steps["slow"].CPU, steps["slow"].Time)
	for path, s := range steps {
		assert.True(t, path == "slow" || s.Time < steps["slow"].Time, path)
	}
}

func TestACancelledRunBlamesNoStep(t *testing.T) {
	for range 20 { // either the step or the scheduler notices first
		ctx, cancel := context.WithCancel(t.Context())
		p := sdk.NewPipeline()
		sdk.Collect(sdk.Do(createUpTo(p, 10), func(ctx *sdk.Context, _ int, _ func(int)) error {
			cancel()
			<-ctx.Done()
			return ctx.Err()
		}))
		result, err := p.Run(ctx, adaptive.New())
		assert.EqualError(t, err, "context canceled")
		for _, s := range result.Report().Steps {
			assert.Empty(t, s.Warning)
		}
	}
}
