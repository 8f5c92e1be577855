package sample

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/internal/value/show"
)

// Graph returns a copy in which each source gives at most so many elements, and each sink
// only tells w what it was given. No edge of it is persistent.
func Graph(g *graph.Graph, rows int64, w io.Writer) (*graph.Graph, error) {
	if g.Unbounded() {
		return nil, errors.New("a stream has no first rows to run on: read a bounded range of it, or look at it with Peek")
	}
	sampled := *g
	sampled.Nodes = nil
	for _, old := range g.Nodes {
		n := *old
		switch n.Kind {
		case graph.KindExternal:
			return nil, old.Blame(errors.New("another SDK's transform might write, so it cannot run on a sample"))
		case graph.KindSource:
			// With another name it has another fingerprint, and so shares no checkpoint or worker with the real run.
			n.Exec.Source, n.Name, n.Title = source{old, rows}, n.Name+" (sample)", n.Title+" [sample]"
		case graph.KindSink:
			n.Exec, n.Title = graph.Exec{Sink: preview{old.Label(), w}}, n.Title+" [not written]"
		}
		n.Outputs = slices.Clone(n.Outputs)
		for i, out := range n.Outputs {
			if out.ResultType.IsPersistent() {
				n.Outputs[i].ResultType = 0
			}
		}
		sampled.Nodes = append(sampled.Nodes, &n)
	}
	return &sampled, nil
}

// shown is how many of a sink's elements are printed.
const shown = 5

// preview stands in for a sink.
type preview struct {
	label string
	w     io.Writer
}

// glimpse is a task's writer, and its receipt.
type glimpse struct {
	Rows  int64
	First []string
}

func (preview) ReceiptType() *graph.Type {
	t, _ := graph.TypeOf[glimpse]() // it can be encoded
	return t
}

func (preview) Begin(context.Context, string) error        { return nil }
func (preview) Abort(context.Context, string) error        { return nil }
func (preview) Open(*graph.Task) (graph.SinkWriter, error) { return new(glimpse), nil }

func (p preview) Commit(_ context.Context, _ string, receipts graph.Vector) error {
	var all glimpse
	for _, g := range graph.Rows[glimpse](receipts) {
		all.Rows, all.First = all.Rows+g.Rows, append(all.First, g.First...)
	}
	text := fmt.Sprintf("sample: %s wrote nothing; elements given: %s\n", show.Safe(p.label), show.Count(all.Rows))
	for _, element := range all.First[:min(len(all.First), shown)] {
		text += "  " + element + "\n"
	}
	_, err := io.WriteString(p.w, text)
	return err
}

func (g *glimpse) Write(b graph.Batch) error {
	for row := 0; row < b.Len() && len(g.First) < shown; row++ {
		g.First = append(g.First, show.Element(build.ElementAt(b, row)...))
	}
	g.Rows += int64(b.Len())
	return nil
}

func (g *glimpse) Close(receipts graph.Vector) error {
	receipts.Append(&graph.Slice[glimpse]{Rows: []glimpse{*g}}, 0, 1)
	return nil
}

func (g *glimpse) Discard() {}
