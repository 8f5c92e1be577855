package plan

import "github.com/millrace/millrace/core/graph"

// Job returns the phases of the job that goes on from a phase, of which that
// many rounds have run. A loop's phase is repeated, as far as that keeps the job
// within maxStages; the repeats that the loop turns out not to need get no work.
// The job goes past a loop only if its cap says that it will have ended.
func (p *Plan) Job(phase, rounds, maxStages int) []*Phase {
	var job []*Phase
	stages := 0
	for _, ph := range p.Phases[phase:] {
		for first := true; ph.Loop == nil && first || ph.Loop != nil && (ph.Loop.MaxRounds == 0 || rounds < ph.Loop.MaxRounds); first = false {
			// Each phase has one more stage, which ends it.
			if stages += len(ph.Stages) + 1; stages > maxStages && len(job) > 0 {
				return job
			}
			job, rounds = append(job, ph), rounds+1
		}
		rounds = 0
	}
	return job
}

// Report describes the plan.
func (p *Plan) Report() *graph.Report {
	report := new(graph.Report)
	for _, s := range p.Stages {
		r := graph.StageReport{ID: s.ID, Parallelism: s.Tasks, Steps: p.Steps(s)}
		if s.Phase.Loop != nil {
			r.Loop = s.Phase.Loop.ID
		}
		if s.Relay {
			r.Decisions = []string{"passes the step's input on"}
		}
		for _, e := range s.Reported() {
			edge := graph.EdgeReport{
				From: p.Graph.Nodes[e.Port.Node].Path(), To: e.Node.Path(), Declared: e.Route, Partitioner: e.Route,
				Side: e.Role == Side, Feedback: e.Stored && e.From != nil && e.From.Phase == s.Phase,
			}
			switch {
			case e.Stored:
				edge.Note = "staged"
			case e.Combines:
				edge.Note = "combined first"
			}
			r.Edges = append(r.Edges, edge)
		}
		report.Stages = append(report.Stages, r)
	}
	return report
}

// Reported returns the edges into the stage that [Plan.Report] lists.
func (s *Stage) Reported() []*Edge {
	var edges []*Edge
	for _, e := range s.In {
		if e.Role == Main || e.Role == Side {
			edges = append(edges, e)
		}
	}
	return edges
}

// Steps returns the paths of all that a stage runs.
func (p *Plan) Steps(s *Stage) []string {
	var steps []string
	for _, n := range s.Nodes {
		if side := Replica(p.Graph, n); side >= 0 {
			for _, before := range Chain(p.Graph, n.Inputs[side].From) {
				steps = append(steps, before.Path())
			}
		}
		steps = append(steps, n.Path())
	}
	return steps
}
