package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/adaptive"
)

// exporter writes Prometheus's text format itself, so that it needs no library. With
// client_golang or OpenTelemetry, observe stays as it is, and add and set call their
// counters and gauges.
type exporter struct {
	mu sync.Mutex
	// values is by metric, and then by labels.
	values map[string]map[string]float64
}

func newExporter() *exporter { return &exporter{values: map[string]map[string]float64{}} }

// observe turns events into metrics.
func (x *exporter) observe(e adaptive.Event) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch e.Kind {
	case adaptive.StageFinished:
		step := label("step", e.Step)
		x.add("millrace_stage_rows_total", step, float64(e.Rows))
		x.add("millrace_stage_seconds_total", step, e.Duration.Seconds())
		x.add("millrace_stage_spilled_bytes_total", step, float64(e.Spilled))
	case adaptive.Retrying:
		x.add("millrace_retries_total", label("step", e.Step), 1)
	case adaptive.RoundFinished:
		x.add("millrace_rounds_total", label("loop", e.Graph.Loops[e.Loop-1].Name), 1)
	case adaptive.Sampled:
		x.set("millrace_held_bytes", "", float64(e.Held))
	case adaptive.RunFinished:
		x.add("millrace_runs_total", label("ok", fmt.Sprint(e.Err == nil)), 1)
		x.set("millrace_last_run_seconds", "", e.Duration.Seconds())
		for i, m := range e.Graph.Metrics {
			if m.Kind == graph.CounterMetric {
				x.add("millrace_counter_total", label("name", m.Name), float64(e.Metrics[i].Sum))
			}
		}
	}
}

func (x *exporter) add(metric, labels string, v float64) {
	x.set(metric, labels, x.values[metric][labels]+v)
}

func (x *exporter) set(metric, labels string, v float64) {
	if x.values[metric] == nil {
		x.values[metric] = map[string]float64{}
	}
	x.values[metric][labels] = v
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return "{" + name + `="` + escaper.Replace(strings.ToValidUTF8(value, "?")) + `"}`
}

func (x *exporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(w, x.text())
}

func (x *exporter) text() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	var b strings.Builder
	for _, metric := range slices.Sorted(maps.Keys(x.values)) {
		kind := "gauge"
		if strings.HasSuffix(metric, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(&b, "# TYPE %s %s\n", metric, kind)
		for _, labels := range slices.Sorted(maps.Keys(x.values[metric])) {
			fmt.Fprintf(&b, "%s%s %g\n", metric, labels, x.values[metric][labels])
		}
	}
	return b.String()
}
