package eventtime

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

// Lowered is the bounded part of a graph, rewritten with no event time. A value
// carries its stamp, and a grouping's key its window, so a batch engine spills and
// splits windowed work as it does any other.
type Lowered struct {
	Graph *graph.Graph

	source *graph.Graph
	// ports maps the source's ports to the new ones, and plain to those without stamps.
	ports, plain map[graph.Port]graph.Port
	ids          map[int]int
	loops        map[int]int
	// moved marks the source's nodes whose rows may no longer lie where its partitioners assume.
	moved []bool
	feeds map[graph.Port]int // the node that collects each port that a live node reads
	names map[string]bool
	err   error
}

// Lower rewrites the nodes that are not live. With a nil live, none is.
func Lower(g *graph.Graph, live []bool) (*Lowered, error) {
	l := &Lowered{
		Graph: &graph.Graph{Metrics: g.Metrics}, source: g, ports: map[graph.Port]graph.Port{}, plain: map[graph.Port]graph.Port{},
		ids: map[int]int{}, loops: map[int]int{}, moved: make([]bool, len(g.Nodes)), feeds: map[graph.Port]int{}, names: map[string]bool{},
	}
	for _, loop := range g.Loops {
		if !loop.Unbounded {
			l.loops[loop.ID] = len(l.loops) + 1
		}
	}
	for _, n := range g.Nodes {
		l.names[n.Path()] = true
	}
	// A loop's body stays in one piece, so what it reads loses its stamps beforehand.
	entering := map[graph.Port]bool{}
	for _, n := range g.Nodes {
		if EntersLoop(n) && l.loops[n.Loop] != 0 && len(n.Inputs) > 0 {
			entering[n.Inputs[0].From] = true
		}
	}
	var needed []graph.Port
	for _, n := range g.Nodes {
		if live != nil && live[n.ID] {
			needed = append(needed, slices.DeleteFunc(n.Reads(), func(p graph.Port) bool { return live[p.Node] })...)
			continue
		}
		l.node(n)
		for i := range n.Outputs {
			if p := (graph.Port{Node: n.ID, Output: i}); entering[p] {
				l.unstamped(p)
			}
		}
	}
	for _, p := range needed {
		if _, ok := l.feeds[p]; !ok {
			l.feeds[p] = l.helper(g.Nodes[p.Node], "Feed", graph.Node{Kind: graph.KindCollect, Inputs: forward(l.ports[p])}).Node
		}
	}
	l.lowerLoops()
	if l.err == nil {
		l.err = l.Graph.Validate()
	}
	return l, l.err
}

func (l *Lowered) lowerLoops() {
	for _, old := range l.source.Loops {
		if old.Unbounded {
			continue
		}
		loop := *old
		loop.ID, loop.Variables = l.loops[old.ID], slices.Clone(old.Variables)
		for i, v := range loop.Variables {
			loop.Variables[i].Node, loop.Variables[i].Feedback = l.ids[v.Node], l.ports[v.Feedback]
		}
		if old.Criterion != nil {
			criterion := l.ports[*old.Criterion]
			loop.Criterion = &criterion
		}
		l.Graph.Loops = append(l.Graph.Loops, &loop)
	}
}

// Outcome turns the outcome of the lowered graph into that of the source. It keeps nil as nil.
func (l *Lowered) Outcome(got *graph.Outcome) *graph.Outcome {
	if got == nil {
		return nil
	}
	out := graph.NewOutcome(l.source)
	out.Report = got.Report
	copy(out.Metrics, got.Metrics)
	for old, id := range l.ids {
		if records, ok := got.Collected[id]; ok {
			out.Collected[old] = records
		} else if parts, ok := got.Spilled[id]; ok {
			out.Spilled[old] = parts
		}
	}
	for old, id := range l.loops {
		if id <= len(got.Loops) {
			out.Loops[old-1] = got.Loops[id-1]
		}
	}
	return out
}

// feed passes on the collected elements of a port that a live node reads.
func (l *Lowered) feed(p graph.Port, rows graph.Batch, out Receiver) error {
	from, b := l.source.Output(p), Batch{Batch: rows}
	if from.Windowing == nil {
		b.Fill(graph.NoStamp())
		return out(b)
	}
	return out(l.unzipper(from.Value)(b.Batch))
}

func forward(p graph.Port) []graph.Input { return []graph.Input{{From: p}} }

func (l *Lowered) add(n graph.Node) graph.Port {
	n.ID = len(l.Graph.Nodes)
	l.Graph.Nodes = append(l.Graph.Nodes, &n)
	return graph.Port{Node: n.ID}
}

// helper adds a node that works for one of the source's.
func (l *Lowered) helper(owner *graph.Node, name string, n graph.Node) graph.Port {
	n.Scope, n.Name, n.Site = append(slices.Clone(owner.Scope), owner.Name), name, owner.Site
	n.Title = cmp.Or(owner.Title, owner.Path()) + "/" + name
	for i := 2; l.names[n.Path()]; i++ {
		n.Name = fmt.Sprintf("%s#%d", name, i)
	}
	l.names[n.Path()] = true
	return l.add(n)
}

// convert adds a helper that turns each batch into another, with a function for each task.
func (l *Lowered) convert(owner *graph.Node, name string, in graph.Port, out graph.Schema, newFunc func() func(graph.Batch) graph.Batch) graph.Port {
	return l.helper(owner, name, graph.Node{
		Kind: graph.KindTransform, Inputs: forward(in), Outputs: []graph.Output{l.output(out)},
		Exec: graph.Exec{Transform: func() graph.Operator { return &converter{f: newFunc()} }},
	})
}

// output describes an output of the next node, whose keys are taken to be new.
func (l *Lowered) output(s graph.Schema) graph.Output {
	if s.Key == nil {
		return graph.Output{Schema: s}
	}
	return graph.Output{Schema: s, KeyID: len(l.source.Nodes) + len(l.Graph.Nodes) + 1}
}

func (l *Lowered) stampedType(t *graph.Type) stampedType {
	s, err := newStampedType(t)
	if err != nil {
		l.err, s.Type = err, t
	}
	return s
}

func (l *Lowered) withStamps(s graph.Schema) graph.Schema {
	return graph.Schema{Key: s.Key, Value: l.stampedType(s.Value).Type}
}

// unzipper returns a function that takes stamped values apart, in buffers of its own.
func (l *Lowered) unzipper(t *graph.Type) func(graph.Batch) Batch {
	s, out := l.stampedType(t), Batch{Batch: graph.Batch{Values: t.New()}}
	return func(b graph.Batch) Batch {
		out.Keys, out.Stamps = b.Keys, s.Unzip(out.Values, out.Stamps[:0], b.Values, 0, b.Len())
		return out
	}
}

// zipper undoes unzipper.
func (l *Lowered) zipper(t *graph.Type) func(Batch) graph.Batch {
	s := l.stampedType(t)
	values := s.New()
	return func(b Batch) graph.Batch {
		s.Zip(values, b.Values, b.Stamps)
		return graph.Batch{Keys: b.Keys, Values: values}
	}
}

// unstamped returns a port of the source as it is without stamps.
func (l *Lowered) unstamped(p graph.Port) graph.Port {
	from := l.source.Output(p)
	if from.Windowing == nil {
		return l.ports[p]
	}
	if _, ok := l.plain[p]; !ok {
		l.plain[p] = l.convert(l.source.Nodes[p.Node], "DropTime", l.ports[p], from.Schema, func() func(graph.Batch) graph.Batch {
			unzip := l.unzipper(from.Value)
			return func(b graph.Batch) graph.Batch { return unzip(b).Batch }
		})
	}
	return l.plain[p]
}

// stamped returns a port of the source as it is with stamps.
func (l *Lowered) stamped(reader *graph.Node, p graph.Port) graph.Port {
	if from := l.source.Output(p); from.Windowing == nil {
		return l.stampAll(reader, l.ports[p], from.Schema, graph.NoStamp())
	}
	return l.ports[p]
}

func (l *Lowered) stampAll(owner *graph.Node, in graph.Port, schema graph.Schema, stamp graph.Stamp) graph.Port {
	return l.convert(owner, "AddTime", in, l.withStamps(schema), func() func(graph.Batch) graph.Batch {
		zip, all := l.zipper(schema.Value), Batch{}
		return func(b graph.Batch) graph.Batch {
			all.Batch, all.Stamps = b, all.Stamps[:0]
			all.Fill(stamp)
			return zip(all)
		}
	})
}

// copyOf returns a node with no event time, whose inputs are those that form gives.
func (l *Lowered) copyOf(old *graph.Node, form func(graph.Port) graph.Port) graph.Node {
	n := *old
	n.Time, n.Loop = nil, l.loops[old.Loop]
	n.Inputs, n.Sides, n.Outputs = slices.Clone(old.Inputs), slices.Clone(old.Sides), slices.Clone(old.Outputs)
	for i, in := range n.Inputs {
		if n.Inputs[i].From = form(in.From); l.moved[old.ID] {
			n.Inputs[i].Partitioner = in.Partitioner.Wrapped()
		}
	}
	for i, side := range n.Sides {
		n.Sides[i].From = form(side.From)
	}
	for i := range n.Outputs {
		n.Outputs[i].Windowing = nil
	}
	return n
}

func (l *Lowered) node(old *graph.Node) {
	timed := l.source.Timed(old) && len(old.Outputs) > 0
	l.moved[old.ID] = timed || slices.ContainsFunc(old.Inputs, func(in graph.Input) bool { return l.moved[in.From.Node] })
	var id int
	switch {
	case !timed:
		id = l.add(l.copyOf(old, l.unstamped)).Node
	case old.Groups():
		id = l.grouping(old).Node
		l.Graph.Nodes[id].Outputs[0].ResultType = old.Outputs[0].ResultType
	default:
		id = l.add(l.elementwise(old)).Node
	}
	l.ids[old.ID] = id
	for i := range old.Outputs {
		l.ports[graph.Port{Node: old.ID, Output: i}] = graph.Port{Node: id, Output: i}
	}
}

// elementwise lowers a node that moves or transforms elements with their stamps.
func (l *Lowered) elementwise(old *graph.Node) graph.Node {
	n := l.copyOf(old, func(p graph.Port) graph.Port { return l.stamped(old, p) })
	for i, out := range n.Outputs {
		n.Outputs[i].Schema = l.withStamps(out.Schema)
	}
	if old.Kind == graph.KindFlatten || old.Kind == graph.KindShuffle {
		if t := old.Outputs[0].Value; old.Exec.Place != nil {
			s := l.stampedType(t)
			n.Exec.Place = func(values graph.Vector, row int) int {
				one := t.New()
				s.Unzip(one, nil, values, row, row+1)
				return old.Exec.Place(one, 0)
			}
		}
		return n
	}
	if old.Kind == graph.KindState {
		n.Inputs = forward(l.helper(old, "ByKey", graph.Node{
			Kind: graph.KindShuffle, Inputs: []graph.Input{{From: n.Inputs[0].From, Partitioner: partitioning.Hash}},
			Outputs: []graph.Output{l.output(l.Graph.Output(n.Inputs[0].From).Schema)}, Parallelism: old.Parallelism,
		}))
	}
	for i, side := range old.Sides {
		n.Sides[i].OnDisk = nil
		n.Sides[i].View = func(all graph.Batch) (graph.View, error) {
			store := newSideStore(l.source, side)
			store.mark = graph.Never
			return store, store.add(Env{}, l.unzipper(store.from.Value)(all))
		}
	}
	n.Kind, n.Exec = graph.KindTransform, graph.Exec{Transform: func() graph.Operator { return &stepOperator{l: l, n: old} }}
	return n
}

type converter struct {
	f   func(graph.Batch) graph.Batch
	out graph.Receiver
}

func (c *converter) Start(_ *graph.Task, _ []graph.View, outputs []graph.Receiver) error {
	c.out = outputs[0]
	return nil
}

func (c *converter) Process(b graph.Batch) error { return c.out(c.f(b)) }
func (c *converter) Finish() error               { return nil }
func (c *converter) Close() error                { return nil }

// stepOperator runs a step on stamped values. Its watermark goes from the start to the end in one leap.
type stepOperator struct {
	l     *Lowered
	n     *graph.Node
	step  Step
	unzip func(graph.Batch) Batch
}

func (o *stepOperator) Start(task *graph.Task, sides []graph.View, outputs []graph.Receiver) (err error) {
	g := o.l.source
	receivers := make([]Receiver, len(outputs))
	for i, out := range outputs {
		zip := o.l.zipper(o.n.Outputs[i].Value)
		receivers[i] = func(b Batch) error { return out(zip(b)) }
	}
	o.unzip = o.l.unzipper(g.Output(o.n.Inputs[0].From).Value)
	if o.step, err = New(Env{Graph: g, Task: task, Now: WallClock}, o.n, receivers); err != nil {
		return err
	}
	for i, view := range sides {
		o.step.(*transform).sides[i] = view.(*sideStore)
	}
	return nil
}

func (o *stepOperator) Process(b graph.Batch) error { return o.step.Process(0, o.unzip(b)) }

func (o *stepOperator) Finish() error {
	_, err := o.step.Advance(Mark{Time: graph.Never}, nil)
	return err
}

func (o *stepOperator) Close() error {
	if o.step == nil {
		return nil
	}
	return o.step.Close()
}
