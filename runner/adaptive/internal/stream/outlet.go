package stream

import (
	"math"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/engine/eventtime"
)

// message is a request, or a batch, notes and then a watermark, any of which may be missing.
type message struct {
	request *request

	// edge numbers the edge among those of the receiving stage.
	edge  int
	batch *eventtime.Batch
	// pool takes the batch back.
	pool  chan *eventtime.Batch
	notes []eventtime.Note

	slot *slot
	mark eventtime.Mark
}

func (m message) release() {
	m.batch.Clear()
	select {
	case m.pool <- m.batch:
	default:
	}
}

// slot is a producer's place in a task's marks.
type slot struct{ role, index int }

// outlet is one task's end of an edge to another stage.
type outlet struct {
	task    *task
	from    *eventtime.Link
	edge    eventtime.Edge
	number  int
	schema  graph.Schema
	limit   int
	router  *eventtime.Router
	targets []*task
	// slots, buffers and notes are by target. One with no slot gets no watermarks.
	slots   []*slot
	buffers []*eventtime.Batch
	notes   [][]eventtime.Note
	pool    chan *eventtime.Batch
	sent    eventtime.Mark
	// partials, if set, folds the rows before they are sent.
	partials *eventtime.Partials
	// taken says that a checkpoint has the bounded data that would go this way.
	taken bool
}

func newOutlet(t *task, from *eventtime.Link, to *stage, number int) (o *outlet, err error) {
	g, edge, n := t.e.g, to.Edges[number], len(to.tasks)
	o = &outlet{
		task: t, from: from, edge: edge, number: number, schema: g.Output(edge.From).Schema, limit: t.BatchRows, targets: to.tasks,
		slots: make([]*slot, n), buffers: make([]*eventtime.Batch, n), pool: make(chan *eventtime.Batch, n+inboxSize), sent: eventtime.Start(),
	}
	// A pane goes in one message with the note that withdraws the one before.
	if o.notes = make([][]eventtime.Note, n); g.Output(edge.From).Revised {
		o.limit = math.MaxInt
	}
	for i, target := range to.tasks {
		if !edge.Feedback && (edge.Partitioner != partitioning.Forward || i == t.Index) {
			role := edge.Role()
			o.slots[i], target.marks[role] = &slot{role, len(target.marks[role])}, append(target.marks[role], eventtime.Start())
		}
	}
	if eventtime.Tabular(g, edge.To) {
		o.partials = eventtime.NewPartials(&t.Task, t.chain.Stopwatch(), edge.To, o.schema, t.e.stateShare.Bytes/4)
		o.schema.Value = edge.To.Exec.Combiner.Accumulator()
	}
	if t.stage.Feed {
		if o.taken, err = t.e.taken(edge); err != nil {
			return nil, err
		}
	}
	o.router, err = eventtime.NewRouter(g, edge, t.Index, n)
	return o, err
}

func (o *outlet) write(b eventtime.Batch) error {
	if o.taken {
		return nil
	} else if b.Notes != nil {
		return o.router.Tell(b.Notes, func(to int, notes []eventtime.Note) error {
			o.notes[to] = append(o.notes[to], notes...)
			return nil
		})
	}
	if o.partials == nil {
		return o.route(b)
	}
	return o.edge.To.Guard(func() error { return o.partials.Add(b, o.route) })
}

func (o *outlet) route(b eventtime.Batch) error {
	return o.router.Route(b, func(to int, rows []int32) error {
		if o.buffers[to] == nil {
			select {
			case o.buffers[to] = <-o.pool:
			default:
				o.buffers[to] = eventtime.NewBatch(o.schema)
			}
		}
		buffer := o.buffers[to]
		before := len(buffer.Stamps)
		if rows == nil {
			buffer.Add(b, 0, len(b.Stamps))
		} else {
			buffer.Pick(b, rows)
		}
		if o.router.RenameLanes(buffer.Stamps[before:]); len(buffer.Stamps) < o.limit {
			return nil
		}
		return o.send(to, nil)
	})
}

func (o *outlet) send(to int, s *slot) error {
	m := message{edge: o.number, batch: o.buffers[to], pool: o.pool, notes: o.notes[to], slot: s, mark: o.sent}
	if o.buffers[to], o.notes[to] = nil, nil; o.edge.Feedback {
		o.targets[to].feedBack(m)
		return nil
	}
	select {
	case o.targets[to].inbox <- m:
		return nil
	default:
	}
	defer o.task.wait()()
	return o.targets[to].post(m)
}

// flush sends the buffers and the watermark, after the partial results of the
// windows that it closes, or of all windows.
func (o *outlet) flush(all bool) error {
	mark := o.from.Out
	if o.partials != nil {
		upTo := mark.Time
		if all {
			upTo = graph.Never
		}
		if err := o.edge.To.Guard(func() error { return o.partials.Ship(upTo, o.route) }); err != nil {
			return err
		}
	}
	moved := mark != o.sent
	o.sent = mark
	for to, s := range o.slots {
		if !moved {
			s = nil
		}
		if s != nil || o.buffers[to] != nil || o.notes[to] != nil {
			if err := o.send(to, s); err != nil {
				return err
			}
		}
	}
	return nil
}
