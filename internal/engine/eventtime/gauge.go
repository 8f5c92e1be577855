package eventtime

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
)

// Gauge is what a task tells of itself.
type Gauge struct {
	// Read counts a source's elements, and Edges those that came by each of the stage's edges.
	Read  int64   `json:"read,omitempty"`
	Edges []int64 `json:"edges,omitempty"`
	// Mark is the watermark of its last step, and Held the bytes of keyed state in memory.
	Mark    graph.Time          `json:"mark"`
	Held    int                 `json:"held,omitempty"`
	Splits  []graph.SplitStatus `json:"splits,omitempty"`
	Metrics []graph.MetricValue `json:"metrics,omitempty"`
	Blocked time.Duration       `json:"blocked,omitempty"`
	Steps   []meter.Count       `json:"steps,omitempty"`
}

func (g *Gauge) rows() int64 {
	rows := g.Read
	for _, n := range g.Edges {
		rows += n
	}
	return rows
}

// Measure fills in what the steps know, in the gauge's own memory.
func (c Chain) Measure(g *Gauge, edges []int64, metrics []graph.MetricValue) {
	g.Held, g.Edges, g.Splits, g.Metrics = 0, append(g.Edges[:0], edges...), g.Splits[:0], append(g.Metrics[:0], metrics...)
	g.Steps = c.Stopwatch().Counts(g.Steps[:0])
	for _, l := range c {
		g.Held, g.Mark = g.Held+held(l.Step), l.Out.Time
	}
	if s := c.Source(); s != nil {
		g.Read = s.Rows
		for _, p := range s.splits {
			if p.backlog.Split != "" && !p.ended() {
				g.Splits = append(g.Splits, graph.SplitStatus{Step: s.n.Path(), Name: p.backlog.Split, Lag: p.backlog.Elements, Watermark: p.mark})
			}
		}
	}
}

// Clone returns a copy that shares no memory.
func (g Gauge) Clone() Gauge {
	g.Edges, g.Splits, g.Metrics = slices.Clone(g.Edges), slices.Clone(g.Splits), slices.Clone(g.Metrics)
	g.Steps = slices.Clone(g.Steps)
	return g
}

// Sum adds the gauges, which are by stage and task, to a status. It returns the metrics, with those of the bounded part.
func (p *Plan) Sum(s *graph.StreamStatus, bounded *graph.Outcome, gauges [][]Gauge) []graph.MetricValue {
	metrics, id := slices.Clone(bounded.Metrics), 0
	if s.Watermark = graph.Never; bounded.Report != nil {
		id = len(bounded.Report.Stages)
	}
	for _, stage := range p.Stages {
		if stage.Feed {
			continue
		}
		id++
		total := graph.StageStatus{ID: id, Step: stage.Nodes[0].Path(), Watermark: graph.Never}
		for _, g := range gauges[stage.Index] {
			total.Rows, total.Watermark = total.Rows+g.rows(), min(total.Watermark, g.Mark)
			total.Blocked += g.Blocked / time.Duration(len(gauges[stage.Index]))
			s.Read, s.StateBytes, s.Splits = s.Read+g.Read, s.StateBytes+int64(g.Held), append(s.Splits, g.Splits...)
			if len(g.Metrics) > 0 {
				graph.MergeMetrics(metrics, g.Metrics)
			}
		}
		if s.Stages = append(s.Stages, total); stage.Last {
			s.Watermark = min(s.Watermark, total.Watermark)
		}
	}
	for _, split := range s.Splits {
		s.Lag += split.Lag
	}
	slices.SortFunc(s.Splits, func(a, b graph.SplitStatus) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	for i, metric := range p.Graph.Metrics {
		switch metric.Name {
		case graph.LateMetric:
			s.Late = metrics[i].Sum
		case graph.RejectedMetric:
			s.Rejected = metrics[i].Sum
		}
	}
	return metrics
}
