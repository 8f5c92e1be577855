package eventtime

import (
	"context"
	"io"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/meter"
)

// split is one that a [Source] reads.
type split struct {
	// number tells it from the others of a source that gains splits.
	number int
	// position has one row. It follows what was passed on or, for a task's only split, last saved.
	position graph.Vector
	reader   graph.StreamReader
	// taken tells the goroutine that reads it, if any, that its last event has been passed on.
	taken chan struct{}

	// active is when it last had something, on the clock of Env.Unhindered.
	mark, active graph.Time
	// lanes has those that are open. It is nil until the first is announced.
	lanes   map[uint64]graph.LaneState
	backlog graph.Backlog
	// divided says that it has lanes of its own, and loaded that it has once not been behind.
	divided, loaded bool
	// waiting says that elements were waiting after its last event. It belongs to the goroutine that reads.
	waiting bool
}

func newSplit(n *graph.Node, positions graph.Vector, row int) *split {
	p := &split{position: n.Exec.Stream.PositionType().New(), mark: graph.MinTime}
	p.position.Append(positions, row, row+1)
	return p
}

// arrival is what a split's reader has to tell.
type arrival struct {
	graph.StreamEvent
	split    *split
	position graph.Vector
	backlog  graph.Backlog
	// took is the time spent on reading it. A read that may have waited for elements does not count.
	took time.Duration
	ends bool
	err  error
}

func (p *split) ended() bool { return p.mark == graph.Never }

func (p *split) behind() bool { return p.lanes[0] == graph.LaneBehind }

func (p *split) open(n *graph.Node, task *graph.Task) (err error) {
	if p.reader == nil {
		p.reader, err = n.Exec.Stream.Open(task, p.position, 0)
	}
	return err
}

func (p *split) next(ctx context.Context) arrival {
	began := meter.Now()
	event, err := p.reader.Next(ctx)
	if err == io.EOF { //nolint:errorlint // one that is wrapped tells of a failure
		return arrival{split: p, ends: true}
	}
	a := p.with(event, err)
	if took := meter.Now() - began; p.waiting || took < meter.Brief {
		a.took = took
	}
	p.waiting = a.backlog.Elements > 0
	return a
}

func (p *split) with(event graph.StreamEvent, err error) arrival {
	a := arrival{StreamEvent: event, split: p, err: err}
	if r, ok := p.reader.(interface{ Backlog() (graph.Backlog, bool) }); ok && err == nil {
		a.backlog, _ = r.Backlog()
	}
	return a
}

// hear takes in an event's backlog, and returns the news of lanes.
func (p *split) hear(a arrival, shared bool) []graph.Lane {
	p.backlog, p.loaded, p.divided = a.backlog, p.loaded || a.backlog.Elements == 0, p.divided || len(a.Lanes) > 0
	state := graph.LaneOpen
	if a.backlog.Elements > 0 {
		state = graph.LaneBehind
	}
	if p.divided || state == p.lanes[0] && (p.lanes != nil || !shared) {
		return a.Lanes
	}
	return []graph.Lane{{State: state}}
}

// feed reads the split until it ends or fails, or the task's context is done.
func (p *split) feed(g *graph.Graph, n *graph.Node, task *graph.Task, arrived chan<- arrival) {
	send := func(a arrival) bool {
		select {
		case arrived <- a:
		case <-task.Context.Done():
			return false
		}
		select {
		case <-p.taken:
			return !a.ends
		case <-task.Context.Done():
			return false
		}
	}
	err := g.Isolate(func() error {
		return n.Guard(func() error {
			if err := p.open(n, task); err != nil {
				return err
			}
			for a := p.with(graph.StreamEvent{Watermark: graph.MinTime}, nil); ; a = p.next(task.Context) {
				if a.err != nil {
					return a.err
				}
				a.position = n.Exec.Stream.PositionType().New()
				if p.reader.Position(a.position); !send(a) {
					return nil
				}
			}
		})
	})
	if err != nil && task.Context.Err() == nil {
		send(arrival{split: p, err: err})
	}
}
