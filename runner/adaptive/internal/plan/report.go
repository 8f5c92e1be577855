package plan

import (
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

// Report describes the plan, and gives the entry of each edge for a run to fill in.
func (p *Plan) Report() (*graph.Report, map[*Edge]*graph.EdgeReport) {
	report := &graph.Report{Stages: make([]graph.StageReport, len(p.Stages))}
	entries := map[*Edge]*graph.EdgeReport{}
	for i, s := range p.Stages {
		out := &report.Stages[i]
		*out = graph.StageReport{ID: s.ID, Loop: s.Loop, Parallelism: s.Parallelism}
		edges := slices.Concat(s.Inputs, s.Sides)
		for _, n := range s.Nodes {
			if side := 1 - MainInput(p.Graph, n); n.Kind == graph.KindJoin && side < 2 {
				out.Steps = append(out.Steps, p.replicated(n.Inputs[side].From)...)
				edges = append(edges, &Edge{From: n.Inputs[side].From, To: n, Note: "replicated: each task reads all of it"})
			}
			out.Steps = append(out.Steps, n.Path())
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
		edges = slices.DeleteFunc(edges, func(e *Edge) bool { return e.To.ID == e.From.Node && e.Role == Main })
		out.Edges = make([]graph.EdgeReport, len(edges))
		for j, e := range edges {
			out.Edges[j], entries[e] = p.describe(e), &out.Edges[j]
		}
	}
	return report, entries
}

func (p *Plan) replicated(port graph.Port) []string {
	n := p.Graph.Nodes[port.Node]
	if len(n.Inputs) == 0 {
		return []string{n.Path()}
	}
	return append(p.replicated(n.Inputs[0].From), n.Path())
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
