package graph

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/millrace/millrace/core/partitioning"
)

// DOT draws the graph in Graphviz's language, with composites as clusters.
func (g *Graph) DOT() string {
	var b strings.Builder
	b.WriteString("digraph pipeline {\n  node [shape=box];\n")
	var open []string
	clusters := 0
	for _, n := range g.Nodes {
		shared := 0
		for shared < len(open) && shared < len(n.Scope) && open[shared] == n.Scope[shared] {
			shared++
		}
		b.WriteString(strings.Repeat("  }\n", len(open)-shared))
		for _, name := range n.Scope[shared:] {
			fmt.Fprintf(&b, "  subgraph cluster_%d {\n  label=%s;\n", clusters, dotText(name))
			clusters++
		}
		open = n.Scope
		fmt.Fprintf(&b, "  n%d [label=%s];\n", n.ID, dotText(n.Name, string(n.Kind)))
	}
	b.WriteString(strings.Repeat("  }\n", len(open)))
	edge := func(from Port, to int, note, style string) {
		lines := []string{g.Output(from).String()}
		if note != "" {
			lines = append(lines, note)
		}
		fmt.Fprintf(&b, "  n%d -> n%d [label=%s%s];\n", from.Node, to, dotText(lines...), style)
	}
	for _, n := range g.Nodes {
		for _, in := range n.Inputs {
			note := ""
			if in.Partitioner != partitioning.Forward {
				note = in.Partitioner.String()
			}
			edge(in.From, n.ID, note, "")
		}
		for _, side := range n.Sides {
			edge(side.From, n.ID, "side input", ", style=dashed")
		}
	}
	for _, l := range g.Loops {
		for _, v := range l.Variables {
			edge(v.Feedback, v.Node, "feedback", ", style=dotted, constraint=false")
		}
	}
	b.WriteString("}\n")
	return b.String()
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// dotText quotes lines of users' text so that Graphviz shows them as they are.
func dotText(lines ...string) string {
	for i, line := range lines {
		lines[i] = dotEscapes.Replace(strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}
