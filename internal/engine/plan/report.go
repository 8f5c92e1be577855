package plan

import (
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/engine/meter"
)

// replica returns the input of a step of which each task has its own instance, or -1.
func (p *Plan) replica(n *graph.Node) int {
	return slices.IndexFunc(n.Inputs, func(in graph.Input) bool { return p.Graph.Replicated(in.From) })
}

// listEdges gives each edge its place in the report.
func (p *planner) listEdges() {
	for _, s := range p.Stages {
		edges := slices.Concat(s.Inputs, s.Sides)
		for _, n := range s.Nodes {
			if side := p.replica(n); side >= 0 {
				edges = append(edges, &Edge{From: n.Inputs[side].From, To: n, Note: "replicated: each task reads all of it"})
			}
			if e := p.Fused[n.ID]; e != nil {
				edges = append(edges, e)
			}
		}
		// A feedback edge is listed with the stage that writes it.
		for _, r := range s.Outputs {
			for _, e := range r.Readers {
				if e.Role == Feedback {
					edges = append(edges, e)
				}
			}
		}
		s.listed = slices.DeleteFunc(edges, func(e *Edge) bool { return e.To.ID == e.From.Node && e.Role == Main })
		for i, e := range s.listed {
			e.listedIn, e.place = s, i
		}
	}
}

// Entry returns the edge's part of a report of its plan. If it has none, it returns a spare.
func (e *Edge) Entry(r *graph.Report) *graph.EdgeReport {
	if e.listedIn == nil {
		return new(graph.EdgeReport)
	}
	return &r.Stages[e.listedIn.ID-1].Edges[e.place]
}

// Report describes the plan, for a run to fill in.
func (p *Plan) Report() *graph.Report {
	report := &graph.Report{Stages: make([]graph.StageReport, len(p.Stages)), Steps: p.StepReports(nil, false)}
	for i, s := range p.Stages {
		report.Stages[i] = graph.StageReport{ID: s.ID, Loop: s.Loop, Parallelism: s.Parallelism, Steps: p.Steps(s)}
		for _, e := range s.listed {
			report.Stages[i].Edges = append(report.Stages[i].Edges, p.describe(e))
		}
	}
	return report
}

// StepReports describes each step once. Complete says that the run has succeeded.
func (p *Plan) StepReports(totals meter.Totals, complete bool) (steps []graph.StepReport) {
	listed := make([]bool, len(p.Graph.Nodes))
	for _, s := range p.Stages {
		for _, n := range p.Nodes(s) {
			if !listed[n.ID] {
				steps, listed[n.ID] = append(steps, totals.Report(p.Graph, n, s.ID, complete)), true
			}
		}
	}
	return steps
}

// Steps returns the paths of all that a stage runs.
func (p *Plan) Steps(s *Stage) (steps []string) {
	for _, n := range p.Nodes(s) {
		steps = append(steps, n.Path())
	}
	return steps
}

// Nodes returns a stage's steps, with those that lead to their replicated inputs.
func (p *Plan) Nodes(s *Stage) (nodes []*graph.Node) {
	var add func(n *graph.Node)
	add = func(n *graph.Node) {
		if side := p.replica(n); side >= 0 {
			add(p.Graph.Nodes[n.Inputs[side].From.Node])
		}
		nodes = append(nodes, n)
	}
	for _, n := range s.Nodes {
		add(n)
	}
	return nodes
}

func (p *Plan) describe(e *Edge) graph.EdgeReport {
	out := graph.EdgeReport{
		From: p.Graph.Nodes[e.From.Node].Path(), To: e.To.Path(), Side: e.Role == Side, Feedback: e.Role == Feedback,
		Declared: e.Declared, Partitioner: e.Partitioner, ResultType: e.Type, Note: e.Note,
	}
	if e.Variable != 0 && e.Partitioner == partitioning.Hash && out.Note == "" {
		out.Note = "hashed when it was fed back"
	}
	return out
}
