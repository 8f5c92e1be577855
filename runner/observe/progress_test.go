package observe

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
)

// script returns the events of a run that reads for 10 ticks, and is halfway through its
// second round of four after 20 more.
func script(tick time.Duration) events {
	g := &graph.Graph{
		Nodes:   []*graph.Node{{Name: "Step", Kind: graph.KindSink}},
		Loops:   []*graph.Loop{{ID: 1, Name: "Repeat", MaxRounds: 4}},
		Metrics: []graph.Metric{{Name: "seen", Kind: graph.CounterMetric}},
	}
	report := &graph.Report{MemoryBudget: 1 << 30, Stages: []graph.StageReport{
		{ID: 1, Steps: []string{"Read\x1b[2J\n"}}, {ID: 2, Steps: []string{"Step"}, Loop: 1},
	}}
	division := &adaptive.Division{
		Tasks: []int64{5, 5}, Subpartitions: []int64{9, 1}, Even: []int64{9, 1},
		Hot: &adaptive.HotSpot{Tasks: []int64{5, 4}, Key: "</script>", Share: 0.9},
	}
	all := events{
		{Kind: adaptive.RunStarted},
		{Kind: adaptive.StageStarted, Stage: 1},
		{Kind: adaptive.StageProgressed, Stage: 1, Rows: 1.5e6, Bytes: 3 << 20, Done: 0.6, Duration: 6 * tick, Elapsed: 6 * tick},
		{Kind: adaptive.Sampled, Memory: 1 << 20, Elapsed: 6 * tick},
		{Kind: adaptive.Sampled, Memory: 1 << 20, Elapsed: 7 * tick},
		{Kind: adaptive.TaskFinished, Stage: 1, Rows: 2.5e6, Duration: 10 * tick, Elapsed: 10 * tick},
		{Kind: adaptive.StageFinished, Stage: 1, Rows: 2.5e6, Bytes: 5 << 20, Done: 1, Duration: 10 * tick, Elapsed: 10 * tick},
		{Kind: adaptive.StageStarted, Stage: 2, Loop: 1, Elapsed: 10 * tick},
		{Kind: adaptive.Retrying, Stage: 2, Loop: 1, Err: assert.AnError, Elapsed: 11 * tick},
		{Kind: adaptive.StageFinished, Stage: 2, Loop: 1, Rows: 100, Done: 1, Duration: 10 * tick, Elapsed: 20 * tick},
		{Kind: adaptive.RoundFinished, Loop: 1, Rows: 100, Duration: 10 * tick, Elapsed: 20 * tick},
		{Kind: adaptive.StageStarted, Stage: 2, Loop: 1, Round: 1, Division: division, Elapsed: 20 * tick},
		{Kind: adaptive.StageProgressed, Stage: 2, Loop: 1, Round: 1, Rows: 50, Done: 0.5, Duration: 5 * tick, Elapsed: 25 * tick},
		{Kind: adaptive.Sampled, Memory: 2 << 20, Spilled: 2048, Metrics: []graph.MetricValue{{Sum: 1<<53 + 1}}, Elapsed: 25 * tick},
		{Kind: adaptive.StageFinished, Stage: 2, Loop: 1, Round: 1, Rows: 50, Err: assert.AnError, Duration: 5 * tick, Elapsed: 25 * tick},
		{Kind: adaptive.RunFinished, Err: assert.AnError, Elapsed: 25 * tick},
	}
	for i := range all {
		all[i].Run, all[i].Graph, all[i].Report = 1, g, report
	}
	return all
}

func shown(tick time.Duration, size func() (int, int)) string {
	var out strings.Builder
	p := &progress{out: &out, size: size}
	for _, e := range script(tick) {
		p.observe(e)
		e.Run = 2 // one that overlaps, and is not followed
		if e.Kind != adaptive.RunStarted {
			p.observe(e)
		}
	}
	return out.String()
}

func TestProgressLines(t *testing.T) {
	assert.Equal(t, `millrace: 6.0s: stage 1 of 2 (Read?[2J?): 60%, 1.5M rows, 3.0 MiB, 250k/s, 4.0s left
millrace: 25s: stage 2 of 2 (Step): 25%, 150 rows, 10/s, round 2/4, 30s left
millrace: stopped after 25s, spilled 2.0 KiB
`, shown(time.Second, nil))
}

func TestProgressOfAShortRunIsSilent(t *testing.T) {
	assert.Empty(t, shown(100*time.Millisecond, nil))
	assert.Empty(t, shown(10*time.Millisecond, func() (int, int) { return 80, 24 }))
}

func TestProgressBars(t *testing.T) {
	out := shown(time.Second, func() (int, int) { return 80, 24 })
	assert.Contains(t, out, " 1 Read?[2J?   ████░░░  60%  1.5M rows    3.0 MiB  250k/s 4.0s left\x1b[K\n")
	assert.Contains(t, out, " 2 Step        █░░░░░░  25%   150 rows               10/s round 2/4 30s left\x1b[K\n")
	assert.True(t, strings.HasSuffix(out, "stopped after 25s, spilled 2.0 KiB\x1b[K\n\x1b[J\x1b[?7h"))
	assert.NotContains(t, out, "\x1b[2J")

	for _, height := range []int{1, 3} {
		out = shown(time.Second, func() (int, int) { return 1, height })
		assert.NotContains(t, out, "\x1b[3A", "it never reaches above the screen")
	}
}
