package meter

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/value/show"
)

// Report describes a step of a stage. Complete says that it has had all of its input.
func (t Totals) Report(g *graph.Graph, n *graph.Node, stage int, complete bool) graph.StepReport {
	c := t.of(n.ID)
	return graph.StepReport{
		Path: n.Path(), Label: n.Label(), Kind: n.Kind, Stage: stage,
		In: c.In, Out: c.Out, Time: c.Time, CPU: c.CPU, Warning: t.warning(g, n, complete),
	}
}

func (t Totals) of(id int) Count {
	if id < len(t) {
		return t[id]
	}
	return Count{}
}

func (t Totals) warning(g *graph.Graph, n *graph.Node, complete bool) string {
	starved := func(in graph.Input) bool { return t.of(in.From.Node).Out == 0 }
	switch c := t.of(n.ID); {
	// If either side has each key once, no join gives more rows than it takes.
	case n.Kind == graph.KindJoin && n.Join != graph.CrossJoin && c.In > 0 && c.Out > c.In && !windowsAgain(g, n):
		return fmt.Sprintf("multiplied its rows: %s went in and %s came out, so keys repeat on both sides", show.Count(c.In), show.Count(c.Out))
	case c.Out > 0:
	case n.Kind == graph.KindSource && n.Exec.Filters && complete && c.Time > 0:
		return "found no row that meets its conditions"
	case c.In <= c.Cut || !read(g, n) || n.Loop != 0 && !n.Exec.Filters:
	case n.Kind == graph.KindJoin && slices.ContainsFunc(n.Inputs, starved): // the cause lies before it
	case complete:
		return fmt.Sprintf("dropped every row: %s went in and none came out", show.Count(c.In))
	case n.Kind == graph.KindTransform && !n.Exec.WholeTask && len(n.Sides) == 0: // others may still be holding their rows
		return fmt.Sprintf("dropped every row so far: %s went in and none came out", show.Count(c.In))
	}
	return ""
}

// windowsAgain reports whether a join may give the same pair in several panes.
func windowsAgain(g *graph.Graph, n *graph.Node) bool {
	w := g.Output(n.Inputs[0].From).Windowing
	return w != nil && w.Accumulating
}

// read reports whether any step takes an output of n. One that is there for its side effects has none.
func read(g *graph.Graph, n *graph.Node) bool {
	return slices.ContainsFunc(g.Nodes[n.ID+1:], func(later *graph.Node) bool {
		return slices.ContainsFunc(later.Reads(), func(p graph.Port) bool { return p.Node == n.ID })
	})
}
