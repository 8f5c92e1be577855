package worker

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/meter"
	"github.com/millrace/millrace/runner/portable/internal/staging"
	"github.com/millrace/millrace/sdk"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// A change here needs a new Version.
func TestFormats(t *testing.T) {
	entry, metrics := exchange.Entry{1, 2, 3, 4, 5, 6, 7}, []graph.MetricValue{{Sum: 1}}
	part, pieces := exchange.PartitionIndex{File: "rows-x", Lanes: 2, Chunks: []exchange.Entry{entry}}, []piece{{1, entry, 2, 3}}
	stored := map[int]exchange.Index{7: {Bits: 8, Tasks: [][]exchange.PartitionIndex{{part}}}}
	var text strings.Builder
	fmt.Fprintf(&text, "key %x\n", key(1, 200))
	for _, v := range []any{
		Step{Config{Version, "f", "r", "o", "s", 2, 3, true, true, true, true}, 4, 5, 6, 7, 8},
		order{1, 2, 3, 4, 5, []string{"rows-x"}, []portion{{6, [][]piece{pieces}}}, [][]piece{pieces}, map[int][]piece{7: pieces}, []cut{{8, pieces, []int64{9}}}, nil},
		note{Report: &report{1, 2, []exchange.PartitionIndex{part}, map[int]exchange.PartitionIndex{3: part}, part, metrics, graph.TaskReport{Rows: 4}, &graph.JoinReport{}, 5, nil}},
		note{State: &State{
			Version, Progress{1, 2, metrics, []graph.LoopOutcome{{Ending: graph.CapReached, Rounds: []graph.Round{{Feedback: 1}}}}, new(graph.Report), []Total{{1, 2, 3, 4}}, nil},
			3, 4, 5, 6, true, stored, stored,
		}},
		note{CutOff: "text"}, Beat{1, 2, 3, true, nil}, staging.Owner{Version: Version, Run: "r", Identity: "i", Origin: "o", Detached: true},
		failure{Version, "step", "site", "text", true, "", ""},
		// These have the optional fields.
		Beat{Counts: []meter.Count{{Step: 1, In: 2, Out: 3, Time: 4, CPU: 5, Cut: 6}}}, failure{Title: "title", Element: "element"},
	} {
		data, err := json.Marshal(v)
		require.NoError(t, err)
		fmt.Fprintf(&text, "%T %s\n", v, data)
	}
	const golden = "testdata/formats.golden"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(text.String()), 0o666))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), text.String())
}

type elements = [][2][]byte

// simulate plays a Beam runner for a job of one stage. Meddle sees the orders, and then what
// is sent to the last turn.
func simulate(t *testing.T, meddle func(step int, sent elements) elements) error {
	pipeline := sdk.NewPipeline()
	sdk.Collect(sdk.Create(pipeline, 1, 2, 3, 4).Parallelism(2))
	g, err := pipeline.Graph()
	require.NoError(t, err)
	ctx := context.Background()
	dir, err := staging.Make(ctx, t.TempDir(), "job", staging.Owner{Run: "run"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, dir.Remove(ctx)) }()
	session, err := graph.Begin(ctx, g, 2)
	require.NoError(t, err)
	config, w := Config{Version: Version, Fingerprint: g.Fingerprint(), Run: "run", Staging: dir.URL, Tasks: 2, Memory: 1 << 20}, NewWorker(g, nil)
	_, err = Start(ctx, NewPlan(g, 2), session.Sources, dir)
	require.NoError(t, err)

	var inbox [2]elements
	to := func(i int) Emit {
		return func(k, v []byte) error { inbox[i] = append(inbox[i], [2][]byte{k, v}); return nil }
	}
	require.NoError(t, w.Turn(ctx, &Step{Config: config, Before: None}, nil, []Emit{to(1), to(0)}))
	for step := range inbox {
		groups := map[string][][]byte{}
		for _, e := range meddle(step, inbox[step]) {
			groups[string(e[0])] = append(groups[string(e[0])], e[1])
		}
		for key, values := range groups {
			if step == 1 {
				return w.Turn(ctx, &Step{Config: config, After: None, Job: 1}, slices.Values(values), nil)
			}
			if err := w.Task(ctx, &Step{Config: config}, []byte(key), slices.Values(values), to(1)); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestAFaultyRunnerIsCaught(t *testing.T) {
	lose := func(e elements) elements { return e[:len(e)-1] }
	repeat := func(e elements) elements { return append(e, e[len(e)-1]) }
	for _, c := range []struct {
		stage  int
		meddle func(elements) elements
		want   string
	}{
		{1, func(e elements) elements { slices.Reverse(e); return e }, ""},
		{0, repeat, "started a task 2 times"},
		{0, lose, "lost or repeated a task"},
		{1, lose, "lost or repeated a task"},
		{1, repeat, "repeated a task"},
		{1, func(e elements) elements { return append(e, e[0]) }, "state 2 times"},
	} {
		err := simulate(t, func(stage int, e elements) elements {
			if stage == c.stage {
				return c.meddle(e)
			}
			return e
		})
		if c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}
