package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/millrace/millrace/bench/internal/dataset"
)

// A contest is our program and its rivals on one data set.
type contest struct {
	ours   *entry
	rivals []rival
}

type rival struct {
	peer peer
	*entry
}

// A target is a bound on a ratio.
type target struct {
	bound float64
	upper bool
}

func atLeast(bound float64) target { return target{bound, false} }
func atMost(bound float64) target  { return target{bound, true} }

// judge gives the cell that says whether a ratio meets its target.
func (h *harness) judge(ratio float64, t target) string {
	sign, holds := "≥", ratio >= t.bound
	if t.upper {
		sign, holds = "≤", ratio <= t.bound
	}
	if !holds {
		h.missed++
		return fmt.Sprintf("%s %.3g **missed**", sign, t.bound)
	}
	return fmt.Sprintf("%s %.3g holds", sign, t.bound)
}

func (h *harness) printf(format string, args ...any) { _, _ = fmt.Fprintf(h.out, format, args...) }

func (h *harness) row(cells ...string) { h.printf("| %s |\n", strings.Join(cells, " | ")) }

func (h *harness) heading(title string, columns ...string) {
	h.printf("## %s\n\nScale %g; %d cores, %s/%s, %s; median of %d.\n\n",
		title, h.scale, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), h.runs)
	h.row(columns...)
	h.row(slices.Repeat([]string{"---"}, len(columns))...)
}

func label(s dataset.Spec) string {
	if s.Shape == dataset.Base {
		return s.Workload
	}
	return fmt.Sprintf("%s, %s", s.Workload, s.Shape)
}

func (e *entry) timeCell() string {
	if !e.ok() {
		return "**failed**"
	}
	return fmt.Sprintf("%.3f s", e.time())
}

func (e *entry) peakCell() string {
	if !e.ok() || e.peak() == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f MiB", e.peak()/(1<<20))
}

// yardstick names the peer whose peak memory bounds ours.
func (c contest) yardstick() string {
	if slices.ContainsFunc(c.rivals, func(r rival) bool { return r.peer.name == "plain" }) {
		return "plain"
	}
	return "duckdb"
}

// reportContests prints a row for each program. Slack loosens every target by
// that fraction.
func (h *harness) reportContests(title string, contests []contest, slack float64) {
	if h.generateOnly || len(contests) == 0 {
		return
	}
	h.heading(title, "workload", "program", "time", "theirs ÷ ours", "target", "peak memory", "ours ÷ theirs", "target")
	var logSum, count float64
	for _, c := range contests {
		name := label(c.ours.spec)
		if c.ours.spec.Scale != h.scale {
			name += fmt.Sprintf(" at scale %g", c.ours.spec.Scale)
		}
		h.row(name, c.ours.title, c.ours.timeCell(), "", "", c.ours.peakCell(), "", "")
		for _, r := range c.rivals {
			if errors.Is(r.err, errNotInstalled) {
				continue
			}
			var speed, speedVerdict, memory, memoryVerdict string
			if c.ours.ok() && r.ok() {
				ratio := r.time() / c.ours.time()
				speed, speedVerdict = fmt.Sprintf("%.2f", ratio), h.judge(ratio, atLeast(r.peer.target*(1-slack)))
				if r.peer.name == "duckdb" {
					logSum, count = logSum+math.Log(ratio), count+1
				}
				if r.peak() > 0 {
					share := c.ours.peak() / r.peak()
					if memory = fmt.Sprintf("%.2f", share); r.peer.name == c.yardstick() {
						memoryVerdict = h.judge(share, atMost(1+slack))
					}
				}
			}
			h.row("", r.title, r.timeCell(), speed, speedVerdict, r.peakCell(), memory, memoryVerdict)
		}
	}
	if count > 0 {
		mean := math.Exp(logSum / count)
		h.row(fmt.Sprintf("geometric mean of %g", count), "DuckDB", "", fmt.Sprintf("%.2f", mean),
			h.judge(mean, atLeast(duckDBMean*(1-slack))), "", "", "")
	}
	h.printf("\n")
}

// reportPairs prints the time of each pair's first entry divided by its second's.
func (h *harness) reportPairs(title string, pairs [][2]*entry, goal target) {
	if h.generateOnly || len(pairs) == 0 {
		return
	}
	h.heading(title, "workload", pairs[0][0].title, "peak memory", pairs[0][1].title, "peak memory", "ratio of times", "target")
	for _, pair := range pairs {
		a, b := pair[0], pair[1]
		var ratio, verdict string
		if a.ok() && b.ok() {
			ratio, verdict = fmt.Sprintf("%.2f", a.time()/b.time()), h.judge(a.time()/b.time(), goal)
		}
		h.row(a.spec.Workload, a.timeCell(), a.peakCell(), b.timeCell(), b.peakCell(), ratio, verdict)
	}
	h.printf("\n")
}
