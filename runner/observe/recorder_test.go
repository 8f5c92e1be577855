package observe

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func recorded(all events) *Recorder {
	r := NewRecorder("script")
	for _, e := range all {
		r.Record(e)
	}
	return r
}

func TestRecordIsGolden(t *testing.T) {
	var got bytes.Buffer
	r := recorded(script(time.Second))
	r.record.Started = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	r.record.Steps = []graph.StepReport{{Path: "Map#2", Label: "Map (a.go:1)", Kind: graph.KindTransform, Stage: 1, In: 2, Out: 3, Time: 5, CPU: 4, Warning: "text"}}
	require.NoError(t, json.Indent(&got, r.data(), "", " "))
	golden := filepath.Join("testdata", "record-v2.json")
	if *update {
		require.NoError(t, os.WriteFile(golden, got.Bytes(), 0o666))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.JSONEq(t, string(want), got.String())
	assert.NotContains(t, got.String(), "<")
}

func TestRecordOfALongRunStaysSmall(t *testing.T) {
	const rounds = 100_001
	r := recorded(script(time.Second)[:1])
	for i := range rounds {
		r.Record(adaptive.Event{Kind: adaptive.TaskFinished, Run: 1, Stage: 2, Loop: 1, Round: i})
		r.Record(adaptive.Event{Kind: adaptive.RoundFinished, Run: 1, Loop: 1, Round: i, Rows: 2})
		r.Record(adaptive.Event{Kind: adaptive.Sampled, Run: 1, Memory: int64(rounds - i)})
	}
	next := 0
	for _, p := range r.record.Loops[0].Rounds.Points {
		require.Equal(t, round{First: next, Count: p.Count, Feedback: 2 * int64(p.Count)}, p)
		next += p.Count
	}
	assert.Equal(t, rounds, next)
	assert.Equal(t, int64(rounds), r.record.Samples.Points[0].Memory, "the peak is kept")
	assert.Equal(t, rounds, len(r.record.Spans)+r.record.OmittedSpans)
	assert.Less(t, len(r.page(false)), 1<<20)
}

func TestWriteFileLeavesOnlyThePage(t *testing.T) {
	dir, r := t.TempDir(), recorded(script(time.Second))
	name := filepath.Join(dir, "run.html")
	require.NoError(t, os.WriteFile(name, []byte("old"), 0o666))
	require.NoError(t, r.WriteFile(name))
	assert.ErrorContains(t, r.WriteFile(dir), "not a regular file")
	assert.ErrorIs(t, r.WriteFile(filepath.Join(dir, "absent", "run.html")), os.ErrNotExist)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
	page, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, r.page(false), page)
}
