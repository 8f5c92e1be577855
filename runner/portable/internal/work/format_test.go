package work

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
	"github.com/millrace/millrace/runner/portable/internal/plan"
	"github.com/millrace/millrace/runner/portable/internal/staging"
	"github.com/millrace/millrace/sdk"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// A change here needs a new Version.
func TestFormats(t *testing.T) {
	piece := Piece{Task: 1, Producer: 2, Seq: 300, Rows: 4, Bytes: 2, Data: []byte("ab"), File: "rows-x", Offset: 5}
	stored, traffic, metrics := map[int][]Piece{7: {piece}}, map[int]Traffic{7: {8, 9}}, []graph.MetricValue{{Sum: 1}}
	var text strings.Builder
	fmt.Fprintf(&text, "key %x\nmessage %x\n", key(1, 200), message(7, piece))
	for _, v := range []any{
		Step{Config{Version, "f", "r", "s", plan.Settings{Tasks: 1, Splits: map[int]int{0: 2}, Unfused: true}, 3, true}, 4, 5, 6, 7, []byte("{}")},
		seed{3, stored},
		note{Report: &Report{1, 2, stored, traffic, traffic, metrics, 3, 4, 5, 6, 7}},
		note{State: &State{
			Version, 1, 2, 3, 4, stored, metrics, []graph.LoopOutcome{{Ending: graph.CapReached, Rounds: []graph.Round{{Feedback: 1}}}},
			map[int]*Tally{1: {2, 3, []graph.TaskReport{{Rows: 4}}, traffic}},
		}},
		failure{Version, "step", "site", "text", true},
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

// simulate plays a Beam runner for a one-phase job. Meddle sees the elements that
// are sent to each stage, and as the last stage the reports.
func simulate(t *testing.T, meddle func(stage int, elements [][2][]byte) [][2][]byte) error {
	pipeline := sdk.NewPipeline()
	sdk.Collect(sdk.Create(pipeline, 1, 2, 3, 4).Reshuffle())
	g, err := pipeline.Graph()
	require.NoError(t, err)
	ctx, url := context.Background(), t.TempDir()+"/run"
	dir, err := staging.Open(ctx, url)
	require.NoError(t, err)
	require.NoError(t, dir.Begin(ctx))
	session, err := graph.Begin(ctx, g, 2)
	require.NoError(t, err)
	config := Config{Version: Version, Fingerprint: g.Fingerprint(), Staging: url, Settings: plan.Settings{Tasks: 2}, Memory: 1 << 20}
	p, w := plan.New(g, config.Settings), NewWorker(g)
	state, err := Start(ctx, p, session.Sources, dir)
	require.NoError(t, err)
	first, err := json.Marshal(state)
	require.NoError(t, err)

	var inbox [3][][2][]byte
	to := func(i int) Emit {
		return func(k, v []byte) error { inbox[i] = append(inbox[i], [2][]byte{k, v}); return nil }
	}
	require.NoError(t, w.Turn(ctx, &Step{Config: config, Before: None, State: first}, nil, []Emit{to(2), to(0), to(1)}))
	for stage := range inbox {
		groups := map[string][][]byte{}
		for _, e := range meddle(stage, inbox[stage]) {
			groups[string(e[0])] = append(groups[string(e[0])], e[1])
		}
		for k, values := range groups {
			if stage == 2 {
				return w.Turn(ctx, &Step{Config: config, After: None}, slices.Values(values), nil)
			}
			if err := w.Task(ctx, &Step{Config: config, Stage: stage}, []byte(k), slices.Values(values), []Emit{to(2), to(1)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestAFaultyRunnerIsCaught(t *testing.T) {
	type elements = [][2][]byte
	lose := func(e elements) elements { return e[:len(e)-1] }
	repeat := func(e elements) elements { return append(e, e[len(e)-1]) }
	for _, c := range []struct {
		stage  int
		meddle func(elements) elements
		want   string
	}{
		{1, func(e elements) elements { slices.Reverse(e); return e }, ""},
		{0, repeat, "started task 0 2 times"},
		{0, lose, "lost or repeated a task"},
		{1, lose, "delivered 2 rows of the 4"},
		{1, repeat, "delivered 6 rows of the 4"},
		{2, lose, "lost or repeated a task"},
		{2, repeat, "repeated a task"},
		{2, func(e elements) elements { return append(e, e[0]) }, "state 2 times"},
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
