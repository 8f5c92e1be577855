package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/millrace/millrace/bench/internal/dataset"
)

var (
	modeNames  = []string{"peers", "shapes", "cores", "tenfold", "tasks"}
	shapeNames = []string{"sparse", "sorted", "few", "distinct", "unicode", "string", "struct"}

	modes = map[string]func(*harness, context.Context) error{
		"peers":   (*harness).peersMode,
		"shapes":  (*harness).shapesMode,
		"cores":   (*harness).coresMode,
		"tenfold": (*harness).tenfoldMode,
		"tasks":   (*harness).tasksMode,
	}
)

// The targets that do not belong to a peer.
const (
	shapeSlack   = 0.25 // how far a ratio may fall short on another shape
	twoCoreGain  = 1.8
	tenfoldCost  = 12
	overheadCost = 1.25 // of many tasks, or many files
)

func (h *harness) spec(workload string, shape dataset.Shape) dataset.Spec {
	return dataset.Spec{Workload: workload, Shape: shape, Scale: h.scale}
}

func (h *harness) ourEntry(ctx context.Context, title string, s dataset.Spec, args ...string) *entry {
	return &entry{title: title, spec: s, prepare: func() (program, error) { return h.ours(ctx, s, args...) }}
}

// contest measures us on a data set against the chosen peers that take part.
func (h *harness) contest(ctx context.Context, s dataset.Spec, takesPart func(peer) bool) (contest, error) {
	c := contest{ours: h.ourEntry(ctx, "Millrace", s)}
	entries := []*entry{c.ours}
	for _, p := range peers {
		if slices.Contains(h.peers, p.name) && takesPart(p) && (!p.wordCountOnly || s.Workload == "wordcount") {
			e := &entry{title: p.title, spec: s, prepare: func() (program, error) { return p.prepare(h, ctx, s.Workload) }}
			entries, c.rivals = append(entries, e), append(c.rivals, rival{p, e})
		}
	}
	return c, h.measure(ctx, entries...)
}

func isBeam(p peer) bool  { return p.name == "beam" }
func notBeam(p peer) bool { return !isBeam(p) }

func (h *harness) peersMode(ctx context.Context) error {
	var contests []contest
	for _, w := range h.workloads {
		c, err := h.contest(ctx, h.spec(w, dataset.Base), notBeam)
		if err != nil {
			return err
		}
		contests = append(contests, c)
	}
	if slices.Contains(h.peers, "beam") && slices.Contains(h.workloads, "wordcount") {
		s := h.spec("wordcount", dataset.Base)
		s.Scale = min(s.Scale, h.beamScale)
		c, err := h.contest(ctx, s, isBeam)
		if err != nil {
			return err
		}
		contests = append(contests, c)
	}
	h.reportContests("Against the peers", contests, 0)
	return nil
}

func (h *harness) shapesMode(ctx context.Context) error {
	var contests []contest
	for _, w := range h.workloads {
		for _, shape := range dataset.Shapes(w) {
			if slices.Contains(h.shapes, string(shape)) {
				c, err := h.contest(ctx, h.spec(w, shape), notBeam)
				if err != nil {
					return err
				}
				contests = append(contests, c)
			}
		}
	}
	h.reportContests("Other shapes, with a quarter's slack on each target", contests, shapeSlack)
	return nil
}

// compare measures pairs of our own runs, and reports them.
func (h *harness) compare(ctx context.Context, title string, goal target, pairs [][2]*entry) error {
	for _, pair := range pairs {
		if err := h.measure(ctx, pair[:]...); err != nil {
			return err
		}
	}
	h.reportPairs(title, pairs, goal)
	return nil
}

func (h *harness) coresMode(ctx context.Context) error {
	if runtime.NumCPU() < 2 {
		return errors.New("-mode cores needs two cores")
	}
	var pairs [][2]*entry
	for _, w := range h.workloads {
		s := h.spec(w, dataset.Base)
		on := func(title string, n int) *entry {
			return &entry{title: title, spec: s, prepare: func() (program, error) {
				p, err := h.ours(ctx, s)
				return onCores(p, n), err
			}}
		}
		pairs = append(pairs, [2]*entry{on("one core", 1), on("two cores", 2)})
	}
	return h.compare(ctx, "One core against two", atLeast(twoCoreGain), pairs)
}

func (h *harness) tenfoldMode(ctx context.Context) error {
	var pairs [][2]*entry
	for _, w := range h.workloads {
		small := h.spec(w, dataset.Base)
		large := small
		large.Scale *= 10
		pairs = append(pairs, [2]*entry{
			h.ourEntry(ctx, fmt.Sprintf("scale %g", large.Scale), large),
			h.ourEntry(ctx, fmt.Sprintf("scale %g", small.Scale), small),
		})
	}
	return h.compare(ctx, "Ten times the input", atMost(tenfoldCost), pairs)
}

func (h *harness) tasksMode(ctx context.Context) error {
	var tasks, files [][2]*entry
	for _, w := range h.workloads {
		s := h.spec(w, dataset.Base)
		tasks = append(tasks, [2]*entry{
			h.ourEntry(ctx, "64 tasks", s, "-parallelism", "64"),
			h.ourEntry(ctx, "2 tasks", s, "-parallelism", "2"),
		})
		if slices.Contains(dataset.Shapes(w), dataset.Files) {
			files = append(files, [2]*entry{
				h.ourEntry(ctx, "10,000 files", h.spec(w, dataset.Files)),
				h.ourEntry(ctx, "8 files", s),
			})
		}
	}
	if err := h.compare(ctx, "Many tasks", atMost(overheadCost), tasks); err != nil {
		return err
	}
	return h.compare(ctx, "Many files", atMost(overheadCost), files)
}
