package eventtime

import (
	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/codec"
	"github.com/millrace/millrace/internal/keys"
)

// Edge is a way into a node: an input, a side input or a variable's feedback.
type Edge struct {
	From graph.Port
	To   *graph.Node
	// Input is the number that [Step.Process] takes.
	Input          int
	Side, Feedback bool
	// Partitioner is Forward only between equal numbers of tasks.
	Partitioner partitioning.Partitioner
}

// Layout is how many tasks each node has, and how they are joined.
type Layout struct {
	// Tasks is by node ID.
	Tasks []int
	// Edges lead into the live nodes, in their order.
	Edges []Edge
}

// NewLayout lays the live nodes out. choose gives the task count of a stream, and
// of any node for which the graph leaves it open.
func NewLayout(g *graph.Graph, live []bool, choose func(*graph.Node) int) *Layout {
	l := &Layout{Tasks: make([]int, len(g.Nodes))}
	for _, n := range g.Nodes {
		tasks := n.Parallelism
		switch {
		case !live[n.ID]:
			tasks = g.Parallelism(n)
		case n.Kind == graph.KindStream:
			tasks = 0
		case n.Join == graph.CrossJoin || n.Inputs[0].Partitioner == partitioning.Global:
			tasks = 1
		case tasks == 0 && n.Inputs[0].Partitioner == partitioning.Forward:
			tasks = l.Tasks[n.Inputs[0].From.Node]
		}
		if tasks == 0 {
			tasks = choose(n)
		}
		l.Tasks[n.ID] = tasks
	}
	for _, n := range g.Nodes {
		if !live[n.ID] {
			continue
		}
		for i, in := range n.Inputs {
			l.add(Edge{From: in.From, To: n, Input: i, Partitioner: in.Partitioner.Wrapped()})
		}
		for i, side := range n.Sides {
			l.add(Edge{From: side.From, To: n, Input: len(n.Inputs) + i, Side: true, Partitioner: partitioning.Broadcast})
		}
		if n.Kind == graph.KindVariable {
			for _, v := range g.Loops[n.Loop-1].Variables {
				if v.Node == n.ID {
					l.add(Edge{From: v.Feedback, To: n, Feedback: true})
				}
			}
		}
	}
	return l
}

func (l *Layout) add(e Edge) {
	if e.Partitioner == partitioning.Forward && l.Tasks[e.From.Node] != l.Tasks[e.To.ID] {
		e.Partitioner = partitioning.Rebalance
	}
	l.Edges = append(l.Edges, e)
}

// IsDoor reports whether a node brings data into a loop. Its watermark must stay
// at graph.MaxTime or below until nothing more is fed back.
func IsDoor(n *graph.Node) bool { return n.Kind == graph.KindVariable || n.Kind == graph.KindEnter }

// Router sorts one task's rows by the task that an edge takes them to.
type Router struct {
	edge     Edge
	rows     partitioning.Rows
	keys     *keys.Batch
	channels []int32
	lists    [][]int32
}

// NewRouter returns the router of one producer on an edge to that many tasks.
func NewRouter(g *graph.Graph, e Edge, producer, tasks int) (*Router, error) {
	r := &Router{edge: e, rows: partitioning.Rows{Task: producer}, lists: make([][]int32, tasks)}
	if e.Partitioner == partitioning.Hash {
		c, err := codec.For(g.Output(e.From).Key.Go())
		if err != nil {
			return nil, err
		}
		r.keys = keys.NewBatch(c)
	}
	return r, nil
}

// Route calls send for each task that gets rows, with nil for all of them.
func (r *Router) Route(b Batch, send func(task int, rows []int32) error) error {
	switch p := r.edge.Partitioner; {
	case p == partitioning.Forward:
		return send(r.rows.Task, nil)
	case p == partitioning.Broadcast:
		for task := range r.lists {
			if err := send(task, nil); err != nil {
				return err
			}
		}
		return nil
	case p == partitioning.Global || len(r.lists) == 1 && r.edge.To.Exec.Place == nil:
		return send(0, nil)
	}
	if err := r.edge.To.Guard(func() error { return r.sort(b) }); err != nil {
		return err
	}
	for task, rows := range r.lists {
		if r.lists[task] = rows[:0]; len(rows) > 0 {
			if err := send(task, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Router) sort(b Batch) error {
	if r.keys != nil {
		if err := r.keys.Load(b.Keys.Addr(), b.Len()); err != nil {
			return err
		}
		r.rows.Hashes = r.keys.Hashes
	} else if place := r.edge.To.Exec.Place; place != nil {
		r.rows.Place = func(row int) int { return place(b.Values, row) }
	}
	r.channels = resized(r.channels, b.Len())
	if err := r.edge.Partitioner.Select(r.channels, r.rows, len(r.lists)); err != nil {
		return err
	}
	r.rows.Seen += int64(b.Len())
	for row, task := range r.channels {
		r.lists[task] = append(r.lists[task], int32(row))
	}
	return nil
}
