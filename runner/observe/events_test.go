package observe

import (
	"bytes"
	"errors"
	"log/slog"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

// markup is a step name, a key and an error that must stay text.
const markup = `<img src=x onerror="document.title='ran'"><script>&amp;`

const orders = 60_000

func numbers(p *sdk.Pipeline, n int) sdk.Collection[int] {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return sdk.Create(p, all...)
}

// skewed is a join in which half of the rows of one side have the key markup.
func skewed() *sdk.Pipeline {
	p := sdk.NewPipeline()
	key := func(v int) string {
		if v%2 == 0 {
			return markup
		}
		return string(rune(0x4e00 + v%2000))
	}
	left := sdk.KeyBy(numbers(p, orders).Named(markup), key)
	right := sdk.KeyBy(numbers(p, 2000).Filter(func(v int) bool { return v == 0 || v%2 == 1 }), key)
	sdk.Collect(sdk.Join(left, right).Keys().Filter(func(string) bool { return false }))
	return p
}

// looping has three rounds, fails once in the second, and counts 30 elements.
func looping() *sdk.Pipeline {
	p := sdk.NewPipeline()
	seen := sdk.NewCounter(p, "seen"+markup)
	var calls atomic.Int64
	sdk.Collect(iteration.Repeat(numbers(p, 10), 3, func(_ *iteration.Body, c sdk.Collection[int]) (next sdk.Collection[int]) {
		return sdk.Do(c, func(ctx *sdk.Context, v int, emit func(int)) error {
			if calls.Add(1) == 15 {
				return errors.New("</script>" + markup)
			}
			seen.Add(ctx, 1)
			emit(v)
			return nil
		})
	}))
	return p
}

type events []adaptive.Event

func (all events) of(kind adaptive.EventKind) events {
	return slices.DeleteFunc(slices.Clone(all), func(e adaptive.Event) bool { return e.Kind != kind })
}

// eventsOf runs a pipeline, and checks what holds for the events of any run.
func eventsOf(t *testing.T, p *sdk.Pipeline, options ...adaptive.Option) (all events, err error) {
	t.Helper()
	_, err = p.Run(t.Context(), adaptive.New(append(options, adaptive.Observe(func(e adaptive.Event) { all = append(all, e) }))...))
	require.Equal(t, adaptive.RunStarted, all[0].Kind)
	require.Equal(t, adaptive.RunFinished, all[len(all)-1].Kind)
	require.Equal(t, err, all[len(all)-1].Err)
	require.True(t, slices.IsSortedFunc(all, func(a, b adaptive.Event) int { return int(a.Elapsed - b.Elapsed) }))
	running := map[int]bool{}
	for _, e := range all {
		switch e.Kind {
		case adaptive.StageStarted:
			require.False(t, running[e.Stage])
			running[e.Stage] = true
		case adaptive.StageProgressed, adaptive.TaskFinished, adaptive.StageFinished:
			require.True(t, running[e.Stage] && e.Done >= 0 && e.Done <= 1, "%+v", e)
			if e.Kind == adaptive.StageFinished {
				delete(running, e.Stage)
			}
		}
	}
	require.Empty(t, running)
	return all, err
}

func TestEventsNameTheHotKeyAndItsSplit(t *testing.T) {
	all, err := eventsOf(t, skewed(), adaptive.Parallelism(4), adaptive.Join(adaptive.PartitionedJoin))
	require.NoError(t, err)
	d := all.of(adaptive.StageStarted)[2].Division
	require.NotNil(t, d.Hot)
	assert.Equal(t, markup, d.Hot.Key)
	assert.InDelta(t, 0.5, d.Hot.Share, 0.03)
	assert.Less(t, slices.Max(d.Hot.Tasks), d.Subpartitions[d.Hot.Subpartition]/2)
	assert.Less(t, slices.Max(d.Tasks), slices.Max(d.Even)/2)
	assert.GreaterOrEqual(t, all.of(adaptive.StageFinished)[2].Rows, int64(orders+1001))

	all, err = eventsOf(t, skewed(), adaptive.Parallelism(4), adaptive.Join(adaptive.PartitionedJoin), adaptive.Balancing(false))
	require.NoError(t, err)
	assert.InEpsilonSlice(t, all.of(adaptive.StageStarted)[2].Division.Tasks, d.Even, 0.01, "what was said of no balancing is what it gives")
}

func TestEventsOfHostedAndPipelinedStages(t *testing.T) {
	all, err := eventsOf(t, skewed(), adaptive.Join(adaptive.BroadcastJoin))
	require.NoError(t, err)
	join := all.of(adaptive.StageFinished)[2]
	assert.Equal(t, []any{1, int64(orders)}, []any{join.Host, join.Rows})

	all, err = eventsOf(t, skewed(), adaptive.ResultType(partitioning.PipelinedBounded), adaptive.Parallelism(3))
	require.NoError(t, err)
	assert.Len(t, all.of(adaptive.StageFinished), 3)
}

func TestEventsOfRoundsRetriesAndMetrics(t *testing.T) {
	var log bytes.Buffer
	all, err := eventsOf(t, looping(), adaptive.Attempts(2), adaptive.Logger(slog.New(slog.NewTextHandler(&log, nil))))
	require.NoError(t, err)
	rounds := all.of(adaptive.RoundFinished)
	require.Len(t, rounds, 3)
	assert.Equal(t, []any{2, int64(10), graph.CapReached}, []any{rounds[2].Round, rounds[2].Rows, rounds[2].Ending})
	require.Len(t, all.of(adaptive.Retrying), 1)
	assert.ErrorContains(t, all.of(adaptive.Retrying)[0].Err, markup)
	assert.Equal(t, int64(30), all[len(all)-1].Metrics[0].Sum)
	for _, want := range []string{`INFO msg="run started"`, `WARN msg=retrying`, `ending="cap reached"`, `INFO msg="run finished"`} {
		assert.Equal(t, 1, strings.Count(log.String(), want), want)
	}
	assert.NotContains(t, log.String(), "task finished")

	all, err = eventsOf(t, looping())
	require.ErrorContains(t, err, markup)
	assert.Equal(t, int64(10), all[len(all)-1].Metrics[0].Sum, "the rounds that finished count")
}

func TestProfilerLabelsFollowTheStep(t *testing.T) {
	profile := func() string {
		var b strings.Builder
		assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&b, 1))
		return b.String()
	}
	var inside []string
	look := func(v int) int { inside = append(inside, profile()); return v }
	p := sdk.NewPipeline()
	sdk.Collect(sdk.Map(sdk.Map(numbers(p, 1), look).Named("First"), look).Named("Second"))
	_, err := p.Run(pprof.WithLabels(t.Context(), pprof.Labels("job", "mine")), adaptive.New(adaptive.Parallelism(1)))
	require.NoError(t, err)
	assert.Contains(t, inside[0], `{"job":"mine", "stage":"1", "step":"First (events_test.go:`)
	assert.Contains(t, inside[1], `{"job":"mine", "stage":"1", "step":"Second (events_test.go:`)
	assert.NotContains(t, profile(), `"step":`)
}
