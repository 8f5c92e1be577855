package build

import (
	"errors"
	"maps"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

// Graph returns a validated copy of what has been built, with unique names and
// settled partitioners, or all the faults.
func (b *Builder) Graph() (*graph.Graph, error) {
	if b.Body != nil {
		return nil, errors.New("a pipeline cannot be run from inside a loop's body")
	}
	g := &graph.Graph{Loops: slices.Clone(b.loops), Metrics: slices.Clone(b.metrics)}
	taken := names{}
	maps.Copy(taken, b.scopes)
	for _, n := range b.nodes {
		node := *n
		node.Name = taken.unique(n.Scope, n.Name)
		node.Inputs, node.Sides, node.Outputs = slices.Clone(n.Inputs), slices.Clone(n.Sides), slices.Clone(n.Outputs)
		g.Nodes = append(g.Nodes, &node)
	}
	b.entitle(g)
	settlePartitioners(g)
	settleTime(g)
	errs := slices.Clone(b.errs)
	// After another fault, a zero collection is most likely what the failed call returned.
	if stray := b.strayFaults(); len(errs) == 0 {
		errs = stray
	}
	// A loop that a broken step left without feedback would only add noise.
	if len(errs) == 0 || len(g.Loops) == 0 {
		errs = append(errs, g.Validate(), checkKeys(g))
	}
	err := errors.Join(errs...)
	if err == nil && g.UsesEventTime() {
		err = settlePanes(g)
		fillEmptyWindows(g)
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// settlePartitioners lets a join with a replicated input ship nothing, and marks
// each hash edge whose rows were already hashed by the same key.
func settlePartitioners(g *graph.Graph) {
	hashed := make([]bool, len(g.Nodes)) // of each node's outputs that keep its keys
	for _, n := range g.Nodes {
		replicated := n.Kind == graph.KindJoin && (g.Replicated(n.Inputs[0].From) || g.Replicated(n.Inputs[1].From))
		for i := range n.Inputs {
			in := &n.Inputs[i]
			switch {
			case replicated:
				in.Partitioner = partitioning.Forward
			case in.Partitioner == partitioning.Hash:
				hashed[n.ID] = true
				if hashed[in.From.Node] {
					in.Partitioner = partitioning.ForwardForConsecutiveHash
				}
			}
		}
		switch n.Kind {
		case graph.KindSource:
			hashed[n.ID] = n.Buckets > 0
		case graph.KindTransform, graph.KindEnter:
			from := n.Inputs[0].From
			keyID := n.Outputs[0].KeyID
			hashed[n.ID] = hashed[from.Node] && keyID != 0 && keyID == g.Output(from).KeyID
		}
	}
}
