package eventtime

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/engine/meter"
)

// Stage is a tree of fused nodes, head first, or else a Feed: one bounded node whose results it replays.
type Stage struct {
	Nodes []*graph.Node
	Feed  bool
	// Edges lead into the head.
	Edges []Edge
	// Index is its place in [Plan.Stages], and Last says that no edge leaves it.
	Index int
	Last  bool
}

// Plan is the unbounded part of a graph, in stages.
type Plan struct {
	*Layout
	Graph *graph.Graph
	// Stages are in an order in which only feedback goes back. StageOf is by node ID.
	Stages  []*Stage
	StageOf map[int]*Stage
}

// NewPlan fuses the steps. Choose is as for [NewLayout].
func NewPlan(g *graph.Graph, choose func(*graph.Node) int) *Plan {
	live := Live(g)
	p := &Plan{Layout: NewLayout(g, live, choose), Graph: g, StageOf: map[int]*Stage{}}
	into, read := map[int][]Edge{}, map[int]bool{}
	for _, e := range p.Edges {
		into[e.To.ID], read[e.From.Node] = append(into[e.To.ID], e), true
	}
	for _, n := range g.Nodes {
		switch edges := into[n.ID]; {
		case !live[n.ID] && !read[n.ID]:
			continue
		case len(edges) == 1 && edges[0].Partitioner == partitioning.Forward && live[edges[0].From.Node] &&
			g.Output(edges[0].From).ResultType == 0 && !EntersLoop(n):
			p.StageOf[n.ID] = p.StageOf[edges[0].From.Node]
		default:
			p.StageOf[n.ID] = &Stage{Feed: !live[n.ID], Edges: edges, Index: len(p.Stages), Last: true}
			p.Stages = append(p.Stages, p.StageOf[n.ID])
		}
		p.StageOf[n.ID].Nodes = append(p.StageOf[n.ID].Nodes, n)
	}
	for _, s := range p.Stages {
		for _, e := range s.Edges {
			p.StageOf[e.From.Node].Last = false
		}
	}
	return p
}

// Explain adds the streaming stages to the report of the bounded part, which may be nil.
func Explain(g *graph.Graph, bounded *graph.Report) *graph.Report {
	// A stream's splits are not known yet, but are unlikely to match another count.
	return NewPlan(g, func(n *graph.Node) int {
		if n.Kind == graph.KindStream && n.Exec.Discoverer == nil {
			return -1 - n.ID
		}
		return graph.MaxParallelism + 1
	}).Report(bounded, nil)
}

// Report is [Explain] for a run, whose gauges are by stage and task.
func (p *Plan) Report(bounded *graph.Report, gauges [][]Gauge) *graph.Report {
	r := new(graph.Report)
	if bounded != nil {
		*r = *bounded
		r.Stages, r.Steps = slices.Clip(r.Stages), slices.Clip(r.Steps)
	}
	var totals meter.Totals
	complete := gauges != nil
	for stage, tasks := range gauges {
		for _, g := range tasks {
			totals.Add(g.Steps...)
			complete = complete && (g.Mark == graph.Never || p.Stages[stage].Feed)
		}
	}
	for _, s := range p.Stages {
		if s.Feed {
			continue
		}
		sr := graph.StageReport{ID: len(r.Stages) + 1}
		for _, n := range s.Nodes {
			r.Steps = append(r.Steps, totals.Report(p.Graph, n, sr.ID, complete))
			if sr.Steps = append(sr.Steps, n.Path()); n.Panes.Mode == graph.WholePanes {
				sr.Decisions = append(sr.Decisions, fmt.Sprintf("%q fires only as its window expires: %s", n.Label(), n.Panes.Because))
			}
		}
		for _, e := range s.Edges {
			sr.Edges = append(sr.Edges, p.describe(e))
		}
		for i := 0; gauges != nil && i < len(gauges[s.Index]); i++ {
			g := gauges[s.Index][i]
			for edge, rows := range g.Edges {
				sr.Edges[edge].Rows += rows
			}
			sr.Runs, sr.Parallelism, sr.Tasks = 1, i+1, append(sr.Tasks, graph.TaskReport{Rows: g.rows()})
		}
		r.Stages = append(r.Stages, sr)
	}
	return r
}

func (p *Plan) describe(e Edge) graph.EdgeReport {
	r := graph.EdgeReport{
		From: p.Graph.Nodes[e.From.Node].Path(), To: e.To.Path(), Side: e.Side, Feedback: e.Feedback,
		Declared: e.Partitioner, Partitioner: e.Partitioner, ResultType: partitioning.PipelinedBounded,
	}
	if !e.Side && !e.Feedback {
		r.Declared = e.To.Inputs[e.Input].Partitioner
	}
	switch asked := p.Graph.Output(e.From); {
	case e.Feedback:
		r.ResultType, r.Note = partitioning.Pipelined, "a cap here could deadlock the loop, so it goes before new input"
	case asked.Unbounded && asked.ResultType != 0 && asked.ResultType != r.ResultType:
		r.Note = fmt.Sprintf("%v was asked for, but unbounded data needs a cap and must lose nothing", asked.ResultType)
	case Tabular(p.Graph, e.To):
		r.Note = "pre-combined"
	}
	return r
}

// Role is the place of an edge's watermarks among those that [Chain.Advance] takes.
func (e Edge) Role() int { return max(0, e.Input-len(e.To.Inputs)+1) }

// StateShare returns how many of so many bytes each task of each step with keyed state gets.
func (p *Plan) StateShare(bytes int64) int {
	holders := 0
	for _, n := range p.Graph.Nodes {
		if p.Graph.Streaming(n) && (n.Groups() || n.Kind == graph.KindState) {
			holders += p.Tasks[n.ID]
		}
	}
	return int(bytes / int64(max(holders, 1)))
}
