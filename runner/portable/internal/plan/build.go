package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
)

// Check names every step that no plan can hold.
func Check(g *graph.Graph) error {
	var errs []error
	for _, n := range g.Nodes {
		var why string
		switch n.Kind {
		case graph.KindTransform:
			if n.AllRound {
				why = "keep a task's state from one round to the next: put the step in ForEachRound, or make the loop per-round"
			}
		case graph.KindExternal:
			if n.Loop != 0 {
				why = "run another SDK's transform in a loop's body"
			}
		case graph.KindSource, graph.KindFlatten, graph.KindShuffle, graph.KindCombine, graph.KindGroup, graph.KindJoin, graph.KindSort,
			graph.KindSink, graph.KindCollect, graph.KindVariable, graph.KindEnter, graph.KindExit, graph.KindSolution:
		default:
			why = "run a " + string(n.Kind)
		}
		if why != "" {
			errs = append(errs, n.Blame(fmt.Errorf("%w: the portable runner cannot %s", errors.ErrUnsupported, why)))
		}
	}
	return errors.Join(errs...)
}

type builder struct {
	*Plan
	Settings
	phase  *Phase
	stage  map[int]*Stage // by node ID
	sorted map[int]bool   // the nodes whose output is in order
}

// New plans a graph that has passed [Check].
func New(g *graph.Graph, s Settings) *Plan {
	b := &builder{Plan: &Plan{Graph: g}, Settings: s, stage: map[int]*Stage{}, sorted: map[int]bool{}}
	// Slot 2L-1 is the body of loop L, and slot 2L what follows it.
	slots, looped := make([][]*graph.Node, 2*len(g.Loops)+1), 0
	for _, n := range g.Nodes {
		switch looped = max(looped, n.Loop); {
		case n.Loop != 0:
			slots[2*n.Loop-1] = append(slots[2*n.Loop-1], n)
		case len(n.Outputs) == 0 || !g.Replicated(graph.Port{Node: n.ID}): // else each join runs it
			slots[2*looped] = append(slots[2*looped], n)
		}
	}
	for i, nodes := range slots {
		if len(nodes) == 0 {
			continue
		}
		b.phase = &Phase{ID: len(b.Phases)}
		b.Phases = append(b.Phases, b.phase)
		for _, n := range nodes {
			b.add(n)
		}
		if i%2 == 1 {
			b.closeLoop(g.Loops[i/2])
		}
	}
	return b.Plan
}

func (b *builder) newStage(n *graph.Node, tasks int) *Stage {
	s := &Stage{ID: len(b.Stages), Tasks: tasks, Phase: b.phase, Nodes: []*graph.Node{n}}
	b.Stages, b.phase.Stages, b.stage[n.ID] = append(b.Stages, s), append(b.phase.Stages, s), s
	return s
}

func (b *builder) tasks(n *graph.Node, otherwise int) int {
	if tasks := b.Graph.Parallelism(n); tasks > 0 {
		return tasks
	}
	return otherwise
}

func (b *builder) edge(e Edge) *Edge {
	e.ID = len(b.Edges) + 1
	e.Stored = e.Stored || e.Role != Foreign && (e.From == nil || e.To == nil || e.From.Phase != e.To.Phase)
	b.Edges = append(b.Edges, &e)
	if e.From != nil {
		e.From.Out = append(e.From.Out, &e)
	}
	if e.To != nil {
		e.To.In = append(e.To.In, &e)
	}
	return &e
}

// connect adds an edge from a port, which a stage gives, to a step.
func (b *builder) connect(from *Stage, port graph.Port, to *Stage, n *graph.Node, role Role, index int, route partitioning.Partitioner) *Edge {
	if route == partitioning.Forward && role == Main && from.Tasks != to.Tasks && !b.sorted[port.Node] {
		route = partitioning.Rebalance
	}
	return b.edge(Edge{
		Role: role, Node: n, Index: index, Schema: b.Graph.Output(port).Schema, Port: port, From: from, To: to, Route: route.Wrapped(),
	})
}

func (b *builder) input(n *graph.Node, i int, route partitioning.Partitioner) *Edge {
	port := n.Inputs[i].From
	return b.connect(b.stage[port.Node], port, b.stage[n.ID], n, Main, i, route)
}

func (b *builder) add(n *graph.Node) {
	switch kind := n.Kind; {
	case kind == graph.KindTransform, kind == graph.KindSink, kind == graph.KindCollect, Replica(b.Graph, n) >= 0:
		b.follower(n)
	case kind == graph.KindSource:
		b.splits(b.newStage(n, b.tasks(n, min(b.Tasks, max(b.Splits[n.ID], 1)))), n, n)
	case kind == graph.KindSort:
		b.sort(n)
	case kind == graph.KindExternal:
		b.external(n)
	case kind == graph.KindExit:
		b.exit(n)
	case kind == graph.KindEnter:
		b.newStage(n, b.tasks(n, b.Tasks))
		b.input(n, 0, partitioning.Forward).Replayed = n.Replayed
	default:
		b.exchange(n)
	}
}

func (b *builder) splits(s *Stage, reader, source *graph.Node) {
	b.edge(Edge{Role: Splits, Node: reader, To: s, Schema: graph.Schema{Value: source.Exec.Source.SplitType()}})
}

// follower adds a step that stays with its input's tasks if it can.
func (b *builder) follower(n *graph.Node) {
	port := Feed(b.Graph, n)
	s := b.stage[port.Node]
	tasks := b.tasks(n, s.Tasks)
	// A side input from a later stage could depend on this one.
	waits := slices.ContainsFunc(n.Sides, func(side graph.SideInput) bool { return b.stage[side.From.Node].ID >= s.ID })
	if b.Unfused || waits || s.Phase != b.phase || s.Tasks != tasks {
		from := s
		s = b.newStage(n, tasks)
		b.connect(from, port, s, n, Main, 0, partitioning.Forward)
	} else {
		s.Nodes, b.stage[n.ID] = append(s.Nodes, n), s
	}
	b.sorted[n.ID] = b.sorted[port.Node] && n.Kind == graph.KindTransform
	for i, side := range n.Sides {
		b.connect(b.stage[side.From.Node], side.From, s, n, Side, i, partitioning.Global)
	}
	switch n.Kind {
	case graph.KindJoin:
		b.splits(s, n, Chain(b.Graph, n.Inputs[Replica(b.Graph, n)].From)[0])
	case graph.KindSink:
		b.edge(Edge{Role: Result, Node: n, From: s, Route: partitioning.Global, Schema: graph.Schema{Value: n.Exec.Sink.ReceiptType()}})
	case graph.KindCollect:
		b.edge(Edge{Role: Result, Node: n, From: s, Route: partitioning.Global, Schema: b.Graph.Output(port).Schema})
	}
}

// exchange adds a step whose inputs are moved by their partitioners.
func (b *builder) exchange(n *graph.Node) {
	tasks := b.tasks(n, b.Tasks)
	if len(n.Inputs) > 0 && n.Inputs[0].Partitioner == partitioning.Global {
		tasks = 1
		b.sorted[n.ID] = n.Kind == graph.KindShuffle && b.sorted[n.Inputs[0].From.Node]
	}
	s := b.newStage(n, tasks)
	for i, in := range n.Inputs {
		route := in.Partitioner
		if n.Join == graph.CrossJoin && i == 1 {
			route = partitioning.Broadcast
		}
		e := b.input(n, i, route)
		e.Canonical = e.Route == partitioning.Hash && n.Kind != graph.KindShuffle
		if n.Kind == graph.KindCombine {
			e.Combines, e.Schema.Value = true, n.Exec.Combiner.Accumulator()
		}
	}
	if n.Kind == graph.KindSolution {
		b.edge(Edge{Role: Entries, Node: n, From: s, To: s, Schema: n.Outputs[0].Schema, Stored: true})
	}
}

// relay adds a stage that gives a step's input again.
func (b *builder) relay(n *graph.Node, from *Stage) *Stage {
	s := b.newStage(n, from.Tasks)
	s.Relay = true
	b.connect(from, n.Inputs[0].From, s, n, Main, 0, partitioning.Forward)
	return s
}

func (b *builder) sort(n *graph.Node) {
	port, tasks, route := n.Inputs[0].From, b.tasks(n, b.Tasks), partitioning.Global
	from := b.stage[port.Node]
	if tasks > 1 {
		relay := b.relay(n, from)
		b.connect(from, port, relay, n, Sample, 0, partitioning.Global)
		from, route = relay, partitioning.Range
	}
	b.connect(from, port, b.newStage(n, tasks), n, Main, 0, route)
	b.sorted[n.ID] = true
}

func (b *builder) external(n *graph.Node) {
	e := Edge{Role: Foreign, Node: n, Route: partitioning.Global}
	if len(n.Inputs) > 0 {
		e.Port = n.Inputs[0].From
		e.Schema = b.Graph.Output(e.Port).Schema
		if e.From = b.stage[e.Port.Node]; e.From.Phase != b.phase {
			e.From = b.relay(n, e.From)
		}
	}
	e.To = b.newStage(n, b.tasks(n, b.Tasks))
	b.edge(e)
}

func (b *builder) exit(n *graph.Node) {
	port := n.Inputs[0].From
	from, producer := b.stage[port.Node], b.Graph.Nodes[port.Node]
	s := b.newStage(n, b.tasks(n, from.Tasks))
	if producer.Kind == graph.KindSolution && port.Output == 1 {
		final := from.Output(producer, Entries)
		b.edge(Edge{Role: Main, Node: n, Port: port, To: s, Schema: final.Schema, Final: final})
		return
	}
	b.input(n, 0, partitioning.Forward).Latest = n.LastRound
}

func (b *builder) closeLoop(loop *graph.Loop) {
	b.phase.Loop = loop
	for _, v := range loop.Variables {
		from := b.stage[v.Feedback.Node]
		b.connect(from, v.Feedback, b.stage[v.Node], b.Graph.Nodes[v.Node], Main, 0, partitioning.Forward).Stored = true
		if !v.Hidden {
			from.Feedback = append(from.Feedback, v.Feedback)
		}
	}
	if port := loop.Criterion; port != nil {
		from := b.stage[port.Node]
		from.Criterion = append(from.Criterion, *port)
	}
}
