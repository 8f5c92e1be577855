package stream

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/eventtime"
)

const (
	// inboxSize is how many batches may wait for a task.
	inboxSize = 8
	// While more than an inbox of feedback waits, a task takes one message from
	// outside its loop for this many turns.
	feedbackTurns = 64
)

// task is one instance of a stage. All but its inbox, its nudge, its feedback and
// cancelRead belong to its goroutine.
type task struct {
	graph.Task
	e     *engine
	stage *stage
	chain eventtime.Chain

	inbox chan message
	// nudge says that a timer is due or feedback waits.
	nudge chan struct{}
	timer *time.Timer
	armed graph.Time

	feedbackMu sync.Mutex
	feedback   []message

	// marks has the watermark of each producer: first of the inputs, then of each side input.
	marks [][]eventtime.Mark
	// rows counts what has come by each of the stage's edges.
	rows []int64

	source     *eventtime.Source // nil unless the head is a stream
	reading    bool
	reported   bool // that the split has ended
	cancelRead atomic.Pointer[context.CancelFunc]

	// started is set once the sources are read. The clock of unhindered lags the engine's by lag.
	started bool
	lag     graph.Time

	outlets []*outlet
	gauge   gauge
	// saved is its part of the checkpoint being taken.
	saved struct {
		links     []savedLink
		metrics   []graph.MetricValue
		positions graph.Vector
	}
}

func newTask(e *engine, s *stage, index int) *task {
	head := s.Nodes[0]
	return &task{
		Task: graph.Task{
			Context: e.ctx, Stop: &e.stop, Index: index, Parallelism: e.plan.Tasks[head.ID], Run: e.job.Run,
			Attempt: fmt.Sprintf("s%d-%d", head.ID, index), BatchRows: e.BatchRows, Metrics: make([]graph.MetricValue, len(e.g.Metrics)),
		},
		e: e, stage: s, inbox: make(chan message, inboxSize), nudge: make(chan struct{}, 1), armed: graph.Never,
		marks: make([][]eventtime.Mark, 1+len(head.Sides)), rows: make([]int64, len(s.Edges)), gauge: gauge{Gauge: eventtime.Gauge{Mark: graph.MinTime}},
	}
}

func (t *task) env() eventtime.Env {
	return eventtime.Env{
		Graph: t.e.g, Task: &t.Task, Now: t.e.now, Unhindered: t.unhindered, Started: func() bool { return t.started },
		Origins: t.e.origins, State: t.e.stateShare,
	}
}

// unhindered is the time for which the task has been free to take input. A task that
// waits for a later one, or for a checkpoint, must not seem to have a quiet source.
func (t *task) unhindered() graph.Time {
	if !t.started {
		return 0
	}
	return t.e.now() - t.lag
}

// connect makes the task's steps, and its outlets to other stages.
func (t *task) connect(finder *eventtime.Finder) (err error) {
	if t.chain, err = eventtime.NewChain(t.env(), t.stage.Stage, finder); err != nil {
		return err
	}
	t.source = t.chain.Source()
	for _, l := range t.chain {
		if sink, ok := l.Step.(*eventtime.Sink); ok {
			sink.Prompt = t.e.store == nil && !l.Node.Exec.Periodic
		}
	}
	for _, s := range t.e.stages {
		for i, edge := range s.Edges {
			if l := t.chain.Of(edge.From.Node); l != nil {
				o, err := newOutlet(t, l, s, i)
				if err != nil {
					return err
				}
				t.outlets, l.Readers[edge.From.Output] = append(t.outlets, o), append(l.Readers[edge.From.Output], o.write)
			}
		}
	}
	return nil
}

// post waits for room in the inbox.
func (t *task) post(m message) error {
	select {
	case t.inbox <- m:
		return nil
	case <-t.Context.Done():
		return context.Cause(t.Context)
	}
}

// interrupt makes the task look up, even from waiting on its source.
func (t *task) interrupt() {
	select {
	case t.nudge <- struct{}{}:
	default:
	}
	if cancel := t.cancelRead.Load(); cancel != nil {
		(*cancel)()
	}
}

func (t *task) run(quit <-chan struct{}) (err error) {
	defer func() {
		if t.timer != nil {
			t.timer.Stop()
		}
		t.measure()
	}()
	var readCtx context.Context
	for turn := 1; err == nil; turn++ {
		// The context is renewed before the look at the inbox, so that no interrupt is missed.
		if t.reading && (readCtx == nil || readCtx.Err() != nil) {
			ctx, cancel := context.WithCancel(t.Context)
			readCtx = ctx
			t.cancelRead.Store(&cancel)
		}
		inbox := t.inbox
		if turn%feedbackTurns != 0 && t.backlog() > inboxSize {
			inbox = nil
		}
		if t.reading && len(t.inbox) == 0 && len(t.nudge) == 0 && !t.Stop.Load() {
			err = t.read(readCtx)
		} else {
			select {
			case m := <-inbox:
				err = t.receive(m)
			case <-t.nudge:
				t.armed, err = graph.Never, t.takeFeedback()
			case <-quit:
				return nil
			case <-t.Context.Done():
				return nil
			}
		}
		if err == nil {
			err = t.advance()
		}
	}
	return err
}

func (t *task) read(ctx context.Context) error {
	err := t.chain[0].Node.Guard(func() error {
		clock, err := t.source.Read(ctx)
		if int64(clock) > t.e.clock.Load() {
			t.e.clock.Store(int64(clock))
		}
		return err
	})
	return err
}

func (t *task) noteEnd() {
	if t.source != nil && t.source.Ended() && !t.reported {
		t.reading, t.reported = false, true
		t.e.ended <- struct{}{}
	}
}

func (t *task) start() error {
	if !t.started {
		t.started, t.lag = true, t.e.now()
	}
	return nil
}

func (t *task) pauseReading() error {
	if t.reading = false; t.source != nil {
		t.source.Paused = true
	}
	return nil
}

func (t *task) endReading() error {
	if t.source != nil {
		t.source.End()
	}
	return t.start()
}

// feed sends the results of a bounded node.
func (t *task) feed() error {
	if !t.stage.Feed {
		return nil
	}
	l := t.chain[0]
	for i := range l.Readers {
		if err := t.e.job.Feed(graph.Port{Node: l.Node.ID, Output: i}, t.Index, t.Parallelism, l.Emit(i)); err != nil {
			return err
		}
	}
	l.Out.Time = graph.Never
	return nil
}

func (t *task) receive(m message) (err error) {
	if m.request != nil {
		return t.serve(m.request)
	}
	if m.batch != nil {
		t.rows[m.edge] += int64(len(m.batch.Stamps))
		if edge := t.stage.Edges[m.edge]; edge.Feedback && t.e.closing.Load() {
			err = t.env().AfterLoop(edge, len(m.batch.Stamps))
		} else {
			err = t.chain[0].Process(edge.Input, *m.batch)
		}
		m.release()
	}
	if m.notes != nil && err == nil {
		err = t.chain[0].Process(t.stage.Edges[m.edge].Input, eventtime.Batch{Notes: m.notes})
	}
	if m.slot != nil {
		t.marks[m.slot.role][m.slot.index] = m.mark
	}
	return err
}

func (t *task) serve(r *request) error {
	if err := t.takeFeedback(); err != nil {
		return err
	}
	began := time.Now()
	if err := r.do(t); err != nil {
		return err
	}
	if r.pause {
		defer t.e.monitor.paused(began)
	}
	if r.hold == nil {
		if err := t.advance(); err != nil {
			return err
		}
	}
	if r.done <- (struct{}{}); r.hold != nil {
		defer t.wait()()
		select {
		case <-r.hold:
		case <-t.Context.Done():
			return context.Cause(t.Context)
		}
	}
	return nil
}

func (t *task) backlog() int {
	if t.stage.Nodes[0].Kind != graph.KindVariable {
		return 0
	}
	t.feedbackMu.Lock()
	defer t.feedbackMu.Unlock()
	return len(t.feedback)
}

func (t *task) feedBack(m message) {
	t.feedbackMu.Lock()
	t.feedback = append(t.feedback, m)
	t.feedbackMu.Unlock()
	t.e.fedBack.Add(1)
	t.interrupt()
}

func (t *task) takeFeedback() error {
	t.feedbackMu.Lock()
	waiting := t.feedback
	t.feedback = nil
	t.feedbackMu.Unlock()
	for _, m := range waiting {
		if err := t.receive(m); err != nil {
			return err
		}
	}
	return nil
}

// advance passes the watermark and the clock down the chain, and sends on all that is ready.
func (t *task) advance() error {
	least := eventtime.Least(t.marks[0])
	if eventtime.EntersLoop(t.chain[0].Node) && !t.e.closing.Load() {
		least.Time = min(least.Time, graph.MaxTime)
	}
	wake, err := t.chain.Advance(least, t.marks[1:])
	if err != nil {
		return err
	}
	if wake < t.armed && !t.e.scripted {
		// Waking early does no harm, and a longer wait could overflow.
		wait := time.Duration(min(max(wake, 0)-t.e.now(), 3_600_000)) * time.Millisecond
		if t.armed = wake; t.timer == nil {
			t.timer = time.AfterFunc(wait, t.interrupt)
		} else {
			t.timer.Reset(wait)
		}
	}
	for _, o := range t.outlets {
		if err := o.flush(false); err != nil {
			return err
		}
	}
	if t.noteEnd(); t.e.monitor != nil {
		t.measure()
	}
	return nil
}
