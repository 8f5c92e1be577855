package observe

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/testkit/browser"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

func textOf(t *testing.T, tab *browser.Tab, r *Recorder) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "run.html")
	require.NoError(t, r.WriteFile(name))
	tab.Open(name)
	return tab.Text()
}

// illegible lists the texts that are small, faint, cut off by the window, or on top of their neighbours.
const illegible = `(() => {
	const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const faults = document.documentElement.scrollWidth > innerWidth ? ["too wide"] : [];
	for (const e of document.querySelectorAll("main *:not(title)")) {
		if (![...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
		const style = getComputedStyle(e), drawn = e instanceof SVGElement, ink = light(drawn ? style.fill : style.color);
		const paper = light(getComputedStyle(e.closest("section") ?? document.body).backgroundColor);
		if (parseFloat(style.fontSize) * (drawn ? e.getScreenCTM().a : 1) < 12) faults.push("small: " + e.textContent);
		if (Math.max(ink / paper, paper / ink) < 4.5) faults.push("faint: " + e.textContent);
		const a = e.getBoundingClientRect();
		for (const other of drawn ? e.ownerSVGElement.querySelectorAll("text") : []) {
			const b = other.getBoundingClientRect();
			if (other !== e && a.left < b.right + 1 && b.left < a.right + 1 && Math.abs(a.top - b.top) < 9) faults.push("crowded: " + e.textContent);
		}
	}
	return faults.join("\n");
})()`

func TestPageInChromium(t *testing.T) {
	tab := browser.Start(t)
	var last *Recorder
	for _, c := range []struct {
		name     string
		pipeline *sdk.Pipeline
		option   adaptive.Option
		want     []string
	}{
		{"skew", skewed(), adaptive.Join(adaptive.PartitionedJoin), []string{
			"succeeded", "Hot key " + markup + " was split over 4 tasks", "Tasks before balancing", "hashBLOCKING60k rows", "1. " + markup,
		}},
		{"broadcast", skewed(), adaptive.Join(adaptive.BroadcastJoin), []string{"No key needed splitting", "inside stage 1", "not moved"}},
		{"rounds", looping(), adaptive.Attempts(2), []string{"ran 3 rounds", "feedback", "seen" + markup + "counter30", "</script>" + markup}},
		{"failure", looping(), adaptive.Attempts(1), []string{"The run failed", "</script>" + markup, "has run 1 round ", "not started"}},
	} {
		last = NewRecorder(markup)
		_, err := c.pipeline.Run(t.Context(), adaptive.New(adaptive.Parallelism(4), c.option, adaptive.Observe(last.Record)))
		require.Equal(t, c.name == "failure", err != nil, err)
		text := textOf(t, tab, last)
		for _, want := range c.want {
			assert.Contains(t, text, want, c.name)
		}
		assert.Contains(t, text, "Started"+time.Now().Format("2006"))
		assert.Empty(t, tab.Eval(illegible), c.name)
	}
	tab.Dark()
	assert.Empty(t, tab.Eval(illegible))
}

// longLoop records 1,200 rounds, of which some were resumed, with a stage of 3.7 s and one of 20 ms.
func longLoop(resumed int) *Recorder {
	r, now := NewRecorder("loop"), time.Duration(0)
	report := &graph.Report{
		Stages: []graph.StageReport{{ID: 1, Steps: []string{"Read"}, Resumed: resumed > 0}, {ID: 2, Steps: []string{"Quick"}, Loop: 1}, {ID: 3, Steps: []string{"Slow"}, Loop: 1}},
		Steps:  []graph.StepReport{{Path: "Quick", Label: "Quick", Stage: 2, Time: 20 * time.Millisecond}, {Path: "Slow", Label: "Slow", Stage: 3, Time: 3700 * time.Millisecond}},
	}
	send := func(e adaptive.Event) {
		e.Report, e.Elapsed = report, now
		r.Record(e)
	}
	send(adaptive.Event{Kind: adaptive.RunStarted, Graph: &graph.Graph{Nodes: []*graph.Node{{Name: "Read", Kind: graph.KindSource}}, Loops: []*graph.Loop{{ID: 1, Name: "Repeat"}}}})
	// The slow stage's largest subpartition has 2% of its input.
	harmless := &adaptive.Division{
		Tasks: []int64{500, 500}, Even: []int64{510, 490}, Subpartitions: append(slices.Repeat([]int64{4}, 245), 20),
		Hot: &adaptive.HotSpot{Subpartition: 245, Tasks: []int64{20, 0}, Key: "7", Share: 0.02},
	}
	for round := resumed; round < 1200; round++ {
		began := now
		for i, s := range report.Steps {
			took := s.Time / 1200
			report.Stages[i+1].Runs++
			send(adaptive.Event{Kind: adaptive.StageStarted, Stage: s.Stage, Loop: 1, Division: harmless})
			now += took
			send(adaptive.Event{Kind: adaptive.TaskFinished, Stage: s.Stage, Loop: 1, Round: round, Duration: took})
			send(adaptive.Event{Kind: adaptive.StageFinished, Stage: s.Stage, Loop: 1, Duration: took})
		}
		send(adaptive.Event{Kind: adaptive.RoundFinished, Loop: 1, Round: round, Duration: now - began, Rows: 5, Ending: graph.CapReached})
	}
	send(adaptive.Event{Kind: adaptive.RunFinished})
	return r
}

func TestALongLoopInChromium(t *testing.T) {
	tab := browser.Start(t)
	assert.NotContains(t, textOf(t, tab, longLoop(0)), "Hot key")
	assert.Regexp(t, `^Slowest step: Slow\n.*The slowest stage is 3, with 99%`, tab.FirstScreen())
	assert.Equal(t, "3. Slow", tab.Eval(`document.querySelector("#stages h3").textContent`))
	ratio, err := strconv.ParseFloat(tab.Eval(`[...document.querySelectorAll("#timeline rect.looped")].map(e => e.getBBox().width).reduce((a, b) => b / a)`), 64)
	require.NoError(t, err)
	assert.InDelta(t, 3700/20, ratio, 5)
	assert.Empty(t, tab.Eval(illegible))

	text := textOf(t, tab, longLoop(400))
	assert.Contains(t, text, "ran 1,200 rounds, 400 of them resumed")
	assert.Contains(t, text, "Rows readin an earlier run")
}

func TestTheLivePageInChromium(t *testing.T) {
	tab := browser.Start(t)
	const pill = `document.querySelector(".pill").textContent`
	var run events
	serve := func() (*Recorder, *httptest.Server) {
		r := NewRecorder("live")
		server := httptest.NewServer(r)
		t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		tab.Open(server.URL)
		assert.Equal(t, "waiting", tab.Eval(pill))
		run = script(time.Second)
		for ; len(r.record.Stages) == 0 || r.record.Stages[0].State != "running"; run = run[1:] {
			r.Record(run[0])
		}
		tab.Await(pill + ` === "running"`)
		return r, server
	}

	r, _ := serve()
	tab.Eval(`document.body.style.minHeight = "3000px"; document.body.style.overflowAnchor = "none"; scrollTo(0, 120);
		var pane = document.querySelector("#graph .scroll"); document.styleSheets[0].insertRule("#graph .scroll { max-width: 80px }"); pane.scrollLeft = 30;
		getSelection().selectAllChildren(document.querySelector("#stages h3"))`)
	selected := tab.Eval(`String(getSelection())`)
	require.NotEmpty(t, selected)
	for _, e := range run[:len(run)-1] {
		r.Record(e)
	}
	tab.Await(`document.querySelector("#metrics")?.textContent.includes("9,007,199,254,740,993") || document.querySelector("#retries")`)
	assert.Equal(t, []string{selected, "120", "30"}, []string{tab.Eval(`String(getSelection())`), tab.Eval("scrollY"), tab.Eval("pane.isConnected && pane.scrollLeft")})
	r.Record(run[len(run)-1])
	tab.Await(pill + ` === "failed"`)
	assert.Contains(t, tab.Text(), "9,007,199,254,740,993")
	assert.Equal(t, selected, tab.Eval(`String(getSelection())`))

	// The process is killed.
	r, server := serve()
	assert.NoError(t, server.Listener.Close())
	server.CloseClientConnections()
	tab.Await(pill + ` === "contact lost"`)
	assert.Equal(t, "live: contact lost", tab.Eval("document.title"))
	assert.NotContains(t, tab.Text(), "running")
	assert.Contains(t, textOf(t, tab, r), "The run had not ended when this page was written")

	// The run ends, and its server with it, while the tab is busy.
	for state, failure := range map[string]error{"succeeded": nil, "stopped": context.Canceled} {
		r, server = serve()
		tab.Eval(`setTimeout(() => { for (const end = Date.now() + 1500; Date.now() < end;); })`)
		end := run[len(run)-1]
		end.Err = failure
		r.Record(end)
		server.Close()
		tab.Await(pill + ` !== "running"`)
		assert.Equal(t, "live: "+state, tab.Eval("document.title"))
		assert.NotContains(t, tab.Text(), "failed")
	}
}

// A page carries its own script, so an old one opens as it is. Today's script can draw its data too.
func TestVersion1InChromium(t *testing.T) {
	tab := browser.Start(t)
	data, err := os.ReadFile("testdata/record-v1.json")
	require.NoError(t, err)
	r := new(Recorder)
	require.NoError(t, json.Unmarshal(data, &r.record))
	assert.Contains(t, textOf(t, tab, r), "9,007,199,254,740,993")
}
