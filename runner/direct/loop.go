package direct

import (
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
)

// loopState is what outlives a round.
type loopState struct {
	round     int
	closing   bool
	tasks     int
	feedback  map[int]*collection      // by variable node
	operators map[int][]graph.Operator // by all-round node
	solutions map[int]*solution
}

type solution struct {
	index   *index
	state   graph.Vector
	present []bool
}

// instances fixes an all-round node's task count in the first round.
func (l *loopState) instances(n *graph.Node, asked, given int) int {
	if l.operators[n.ID] == nil {
		if asked == 0 {
			asked = given
		}
		l.operators[n.ID] = make([]graph.Operator, asked)
	}
	return len(l.operators[n.ID])
}

func (l *loopState) operator(n *graph.Node, task int) graph.Operator {
	if l.operators[n.ID][task] == nil {
		l.operators[n.ID][task] = n.Exec.Transform()
	}
	return l.operators[n.ID][task]
}

func (r *run) iterate(loop *graph.Loop) (err error) {
	var body, exits []*graph.Node
	for _, n := range r.g.Nodes {
		if n.Loop == loop.ID {
			body = append(body, n)
		} else if n.Kind == graph.KindExit && r.g.Nodes[n.Inputs[0].From.Node].Loop == loop.ID {
			exits = append(exits, n)
			r.output(n, 0, r.tasks(n))
		}
	}
	r.loop = &loopState{
		tasks: 2 + r.rand.IntN(3), feedback: map[int]*collection{},
		operators: map[int][]graph.Operator{}, solutions: map[int]*solution{},
	}
	defer func() {
		for _, n := range body {
			for _, op := range r.loop.operators[n.ID] {
				if op != nil {
					err = errors.Join(err, n.Guard(op.Close))
				}
			}
		}
		r.loop = nil
	}()
	result := &r.outcome.Loops[loop.ID-1]
	for ; ; r.loop.round++ {
		round, err := r.round(loop, body)
		if err != nil {
			return err
		}
		for _, n := range exits {
			if n.LastRound {
				r.output(n, 0, r.tasks(n))
			}
			r.leave(n)
		}
		result.Rounds = append(result.Rounds, round)
		if result.Ending = loop.End(len(result.Rounds), round.Feedback, round.Criterion); result.Ending != "" {
			return r.close(body, exits)
		}
	}
}

func (r *run) round(loop *graph.Loop, body []*graph.Node) (round graph.Round, err error) {
	start := time.Now()
	for _, n := range body {
		if err := r.node(n); err != nil {
			return round, err
		}
	}
	for _, v := range loop.Variables {
		if r.loop.feedback[v.Node] = r.data[v.Feedback]; !v.Hidden {
			round.Feedback += r.data[v.Feedback].len()
		}
	}
	if loop.Criterion != nil {
		round.Criterion = r.data[*loop.Criterion].len()
	}
	round.Duration = time.Since(start)
	return round, nil
}

// leave adds the current contents of an exit's input to its output.
func (r *run) leave(exit *graph.Node) {
	out := r.data[graph.Port{Node: exit.ID}]
	for t, part := range r.input(exit, 0).parts {
		out.parts[t%len(out.parts)].Append(part, 0, part.Len())
	}
}

// enter gives a variable or the data of a loop for this round.
func (r *run) enter(n *graph.Node) error {
	var from *collection
	switch {
	case r.loop.round > 0 && n.Kind == graph.KindVariable:
		from = r.loop.feedback[n.ID]
	case len(n.Inputs) > 0 && (r.loop.round == 0 || n.Replayed):
		from = r.input(n, 0)
	default:
		from = newCollection(n.Outputs[0].Schema, 1)
	}
	out := r.output(n, 0, r.tasks(n))
	for t, part := range from.parts {
		out.parts[t%len(out.parts)].Append(part, 0, part.Len())
	}
	return nil
}

func (r *run) update(n *graph.Node) error {
	s := r.loop.solutions[n.ID]
	if s == nil {
		s = &solution{index: newIndex(n.Outputs[0].Key), state: n.Outputs[0].Value.New()}
		r.loop.solutions[n.ID] = s
		initial := r.input(n, 0).whole()
		if _, err := s.index.number(initial); err != nil {
			return err
		}
		if s.index.len() != initial.Len() {
			return graph.ErrDuplicateSolutionKey
		}
		s.state.Append(initial.Values, 0, initial.Len())
		s.present = slices.Repeat([]bool{true}, initial.Len())
	}
	// Earlier rounds have passed the entries on, so they must be replaced and not changed.
	var w watch
	if err := w.add(graph.Schema{Value: n.Outputs[0].Value}, graph.Batch{Values: s.state}, "an entry of the solution set"); err != nil {
		return err
	}
	var changed []int32
	deltas := r.input(n, 1)
	for _, part := range deltas.parts {
		err := r.bundles(deltas, part, func(b graph.Batch) error {
			entries, err := s.index.number(b)
			if err != nil {
				return err
			}
			s.state.SetLen(s.index.len())
			s.present = append(s.present, make([]bool, s.index.len()-len(s.present))...)
			changed = n.Exec.Update(s.state, s.present, entries, b.Values, changed)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := w.check(); err != nil {
		return err
	}
	slices.Sort(changed)
	r.output(n, 1, 1)
	return r.publishEntries(n, 0, slices.Compact(changed))
}

func (r *run) publishEntries(n *graph.Node, output int, entries []int32) error {
	s, b := r.loop.solutions[n.ID], n.Outputs[output].New()
	b.Gather(graph.Batch{Keys: s.index.keys, Values: s.state}, entries)
	return r.publish(n, output, b)
}

// close runs the closing pass.
func (r *run) close(body, exits []*graph.Node) error {
	r.loop.closing = true
	for _, n := range body {
		if !n.AllRound && n.Kind != graph.KindSolution {
			continue
		}
		if err := n.Guard(func() error { return r.closeNode(n, exits) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) closeNode(n *graph.Node, exits []*graph.Node) error {
	// Later steps must still find the last round's side inputs.
	for i := range n.Outputs {
		port := graph.Port{Node: n.ID, Output: i}
		defer func(last *collection) { r.data[port] = last }(r.data[port])
		r.output(n, i, max(1, len(r.loop.operators[n.ID])))
	}
	if s := r.loop.solutions[n.ID]; s != nil {
		var entries []int32
		for i, present := range s.present {
			if present {
				entries = append(entries, int32(i))
			}
		}
		if err := r.publishEntries(n, 1, entries); err != nil {
			return err
		}
	}
	nothing := newCollection(r.input(n, 0).schema, len(r.loop.operators[n.ID]))
	for t := range nothing.parts {
		if err := r.operate(n, nothing, t); err != nil {
			return err
		}
	}
	for i := range n.Outputs {
		port := graph.Port{Node: n.ID, Output: i}
		lost := r.data[port].len() > 0
		for _, exit := range exits {
			if exit.Inputs[0].From == port {
				r.leave(exit)
				lost = false
			}
		}
		if lost {
			return graph.ErrClosingOutput
		}
	}
	return nil
}
