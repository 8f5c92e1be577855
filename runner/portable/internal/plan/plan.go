// Package plan cuts a graph into what runs on a Beam runner.
//
// A stage is a fused tree of steps, run by a fixed number of tasks. A phase is
// the stages between two loops, or one round of a loop. Edges inside a phase are
// Beam shuffles and side inputs; edges between phases are stored. The submitter
// and each worker make the same plan from the same graph and [Settings].
package plan

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

// Settings are all that a plan depends on besides its graph.
type Settings struct {
	// Tasks is the task count of a stage whose steps ask for none.
	Tasks int `json:"tasks"`
	// Splits counts the splits of each source, by node ID.
	Splits map[int]int `json:"splits,omitempty"`
	// Unfused gives each step a stage of its own.
	Unfused bool `json:"unfused,omitempty"`
}

// Plan is a graph, ready to run.
type Plan struct {
	Graph  *graph.Graph
	Phases []*Phase
	Stages []*Stage
	// Edges are numbered from 1.
	Edges []*Edge
}

// Edge returns the edge of that number, or nil.
func (p *Plan) Edge(id int) *Edge {
	if id < 1 || id > len(p.Edges) {
		return nil
	}
	return p.Edges[id-1]
}

// Phase runs once, or once for each round if it has a loop.
type Phase struct {
	ID   int
	Loop *graph.Loop
	// Stages are in an order in which each follows those that it reads.
	Stages []*Stage
}

// Stage is a tree of steps that pass batches to one another directly.
type Stage struct {
	ID, Tasks int
	Phase     *Phase
	// Nodes starts with the head, which reads the Main edges. Each of the
	// others reads one that comes before it.
	Nodes []*graph.Node
	// Relay marks a stage that only moves its head's input on: it finds the
	// ranges for a sort, or loads stored input for an external step.
	Relay   bool
	In, Out []*Edge
	// Feedback and Criterion are the ports whose rows the loop counts.
	Feedback, Criterion []graph.Port
}

// Head returns the stage's first step.
func (s *Stage) Head() *graph.Node { return s.Nodes[0] }

// Role is what an edge is to the step that reads it.
type Role int

// The roles of an edge.
const (
	// Main is input number Index.
	Main Role = iota
	// Side is side input number Index.
	Side
	// Sample is a few of the rows that a sort will get.
	Sample
	// Splits is the splits of a source. The submitter writes it.
	Splits
	// Entries is a solution set, from one round to the next.
	Entries
	// Result is what a Collect gives or a sink's receipts. The submitter reads it.
	Result
	// Foreign is the input of an external step, and stands for its output too.
	Foreign
)

// Edge carries rows from the tasks of one stage to those of another.
type Edge struct {
	ID   int
	Role Role
	// Node reads the edge, and Index says as which of its inputs.
	Node  *graph.Node
	Index int
	// Schema is that of the rows as they travel.
	Schema graph.Schema
	// Port is the output that feeds a Main, Side, Sample or Foreign edge.
	Port graph.Port
	// From is nil for Splits, and for an external step with no input. To is nil for a Result.
	From, To *Stage
	// Route is Forward for rows that stay in order: with another number of
	// tasks, runs of producers then share a consumer.
	Route partitioning.Partitioner
	// Combines marks an edge whose producer folds values into accumulators.
	Combines bool
	// Canonical marks an edge that carries keys in canonical form.
	Canonical bool

	// Stored edges outlive their phase. One is dropped when it has been read,
	// unless it is Replayed; one that is Latest holds only the last round's rows.
	Stored, Replayed, Latest bool
	// Final, if set, is the Entries edge whose rows this one takes over when the loop ends.
	Final *Edge
}

// Shared reports whether every task of the reader gets all rows of the edge.
func (e *Edge) Shared() bool { return e.Role == Side || e.Role == Sample }

// Input returns the stage's edges of a role into a node.
func (s *Stage) Input(n *graph.Node, role Role, index int) []*Edge {
	var edges []*Edge
	for _, e := range s.In {
		if e.Node == n && e.Role == role && e.Index == index {
			edges = append(edges, e)
		}
	}
	return edges
}

// Output returns the edge of a role that a node of the stage itself writes.
func (s *Stage) Output(n *graph.Node, role Role) *Edge {
	for _, e := range s.Out {
		if e.Node == n && e.Role == role {
			return e
		}
	}
	return nil
}

// Links lists the stages that the stage feeds within its phase: through a
// shuffle, as a side input, and through an external step. Each link is one Beam
// collection, whatever the number of its edges.
func (s *Stage) Links() []Link {
	var links []Link
next:
	for _, e := range s.Out {
		if e.Stored {
			continue
		}
		for _, l := range links {
			if l == e.Link() {
				continue next
			}
		}
		links = append(links, e.Link())
	}
	return links
}

// Link is the Beam collection that carries an edge that is not stored.
type Link struct {
	To              *Stage
	Shared, Foreign bool
}

// Link returns the edge's link.
func (e *Edge) Link() Link { return Link{To: e.To, Shared: e.Shared(), Foreign: e.Role == Foreign} }

// Replica returns which input of a join is replicated, or -1.
func Replica(g *graph.Graph, n *graph.Node) int {
	if n.Kind == graph.KindJoin {
		for i, in := range n.Inputs {
			if g.Replicated(in.From) {
				return i
			}
		}
	}
	return -1
}

// Chain returns the steps that lead to a replicated port, source first.
func Chain(g *graph.Graph, p graph.Port) []*graph.Node {
	n := g.Nodes[p.Node]
	if n.Kind == graph.KindSource {
		return []*graph.Node{n}
	}
	return append(Chain(g, n.Inputs[0].From), n)
}

// Feed returns the port that passes its batches straight to a fused step.
func Feed(g *graph.Graph, n *graph.Node) graph.Port {
	if side := Replica(g, n); side >= 0 {
		return n.Inputs[1-side].From
	}
	return n.Inputs[0].From
}
