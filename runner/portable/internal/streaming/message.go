package streaming

import (
	"encoding/binary"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/internal/engine/eventtime"
)

// Address is a task, as a Beam key.
type Address struct{ Stage, Task int }

// Publisher is the stage of a key that takes a notice to the last DoFn. The key then goes on with the sender's address.
const Publisher = 1<<16 - 1

func (a Address) key() []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, uint16(a.Stage)), uint16(a.Task))
}

func addressOf(key []byte) Address {
	return Address{int(binary.BigEndian.Uint16(key)), int(binary.BigEndian.Uint16(key[2:]))}
}

// message is what one task sends another by one edge.
type message struct {
	edge, producer int
	// serial counts the messages between the two, as a runner need not keep their order.
	serial int64
	// A tick's messages are taken together, and the last one closes it. Its mark follows all that they hold.
	tick   int64
	closes bool
	clock  graph.Time
	mark   eventtime.Mark
	// body is batches and notes, each after its kind.
	body []byte
}

const (
	batchKind = iota
	notesKind
	// messageBytes is the size at which a message is sent without waiting for its tick's end.
	messageBytes = 1 << 20
)

func (m *message) encode() []byte {
	w := eventtime.Writer{Data: make([]byte, 0, len(m.body)+64)}
	w.Int(m.edge)
	w.Int(m.producer)
	w.Int64(m.serial)
	w.Int64(m.tick)
	w.Bools(m.closes, m.mark.Idle)
	w.Times(m.clock, m.mark.Time)
	return append(w.Data, m.body...)
}

func decode(data []byte) (*message, error) {
	r := eventtime.Reader{Data: data}
	m := &message{edge: r.Int(), producer: r.Int(), serial: r.Int64(), tick: r.Int64()}
	r.Bools(&m.closes, &m.mark.Idle)
	r.Times(&m.clock, &m.mark.Time)
	m.body = r.Data
	return m, r.Err
}

// deliver passes on a body of rows of that schema.
func deliver(body []byte, schema graph.Schema, to eventtime.Receiver) error {
	for r := (eventtime.Reader{Data: body}); len(r.Data) > 0; {
		b := new(eventtime.Batch)
		if r.Int() == batchKind {
			b = r.Batch(schema)
		} else {
			r.Each(func() {
				n := eventtime.Note{Origin: uint64(r.Int64()), State: graph.LaneState(r.Int())}
				r.Bools(&n.Quiet)
				b.Notes = append(b.Notes, n)
			})
		}
		if r.Err != nil {
			return r.Err
		} else if err := to(*b); err != nil {
			return err
		}
	}
	return nil
}

// schemaOf returns that of the rows on an edge.
func schemaOf(g *graph.Graph, e eventtime.Edge) graph.Schema {
	schema := g.Output(e.From).Schema
	if eventtime.Tabular(g, e.To) {
		schema.Value = e.To.Exec.Combiner.Accumulator()
	}
	return schema
}

// outlet is one task's end of an edge to another stage.
type outlet struct {
	t        *task
	from     *eventtime.Link
	to       *eventtime.Stage
	edge     int
	router   *eventtime.Router
	partials *eventtime.Partials // nil unless the rows are folded first
	rows     *eventtime.Batch
	// bodies and serials are by the task that they are for.
	bodies  []eventtime.Writer
	serials []int64
	ended   bool
}

func newOutlet(t *task, from *eventtime.Link, to *eventtime.Stage, edge int) (o *outlet, err error) {
	g, e, tasks := t.plan.Graph, to.Edges[edge], t.plan.Tasks[to.Nodes[0].ID]
	o = &outlet{t: t, from: from, to: to, edge: edge, rows: eventtime.NewBatch(schemaOf(g, e)), bodies: make([]eventtime.Writer, tasks), serials: make([]int64, tasks)}
	if eventtime.Tabular(g, e.To) {
		o.partials = eventtime.NewPartials(&t.info, t.chain.Stopwatch(), e.To, g.Output(e.From).Schema, t.share.Bytes/4)
	}
	o.router, err = eventtime.NewRouter(g, e, t.Task, tasks)
	return o, err
}

func (o *outlet) write(b eventtime.Batch) error {
	switch {
	case b.Notes != nil:
		return o.router.Tell(b.Notes, func(to int, notes []eventtime.Note) error {
			w := &o.bodies[to]
			w.Int(notesKind)
			w.Int(len(notes))
			for _, n := range notes {
				w.Int64(int64(n.Origin))
				w.Int(int(n.State))
				w.Bools(n.Quiet)
			}
			return nil
		})
	case o.partials == nil:
		return o.route(b)
	}
	return o.to.Nodes[0].Guard(func() error { return o.partials.Add(b, o.route) })
}

func (o *outlet) route(b eventtime.Batch) error {
	return o.router.Route(b, func(to int, rows []int32) error {
		if o.rows.Clear(); rows == nil {
			o.rows.Add(b, 0, len(b.Stamps))
		} else {
			o.rows.Pick(b, rows)
		}
		o.router.RenameLanes(o.rows.Stamps)
		w := &o.bodies[to]
		w.Int(batchKind)
		if w.Batch(schemaOf(o.t.plan.Graph, o.to.Edges[o.edge]), o.rows); w.Err == nil && len(w.Data) >= messageBytes {
			o.send(to, false)
		}
		return w.Err
	})
}

func (o *outlet) send(to int, closes bool) {
	m := message{o.edge, o.t.Task, o.serials[to], o.t.tick, closes, o.t.clock, o.from.Out, o.bodies[to].Data}
	o.t.send(Address{o.to.Index, to}.key(), m.encode())
	o.serials[to], o.bodies[to].Data = o.serials[to]+1, m.body[:0]
}

// flush closes the tick for each task that the edge reaches.
func (o *outlet) flush() error {
	if o.ended {
		return nil
	} else if o.partials != nil {
		if err := o.to.Nodes[0].Guard(func() error { return o.partials.Ship(graph.Never, o.route) }); err != nil {
			return err
		}
	}
	for to := range o.bodies {
		if o.to.Edges[o.edge].Partitioner != partitioning.Forward || to == o.t.Task {
			o.send(to, true)
		}
	}
	o.ended = o.from.Out.Time == graph.Never
	return nil
}
