package transforms

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
	"github.com/millrace/millrace/sdk"
)

// caller makes one task's calls, each on a goroutine. Only the task's own
// goroutine emits. A failure of the step cancels ctx, with itself as the cause.
type caller[T, U any] struct {
	*callConfig
	f       func(context.Context, T) (U, error)
	rejects bool // or else an error fails the step

	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	// answers has room for all pending calls, so that none waits for the task while
	// another task waits for its slot.
	answers chan answer[T, U]
	pending int
}

type answer[T, U any] struct {
	row    int
	value  U
	reject *Reject[T]
}

func newCaller[T, U any](ctx context.Context, config *callConfig, f func(context.Context, T) (U, error), rejects bool) *caller[T, U] {
	c := &caller[T, U]{callConfig: config, f: f, rejects: rejects, answers: make(chan answer[T, U], config.concurrency)}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	return c
}

func (c *caller[T, U]) asDoFn(reject func(Reject[T])) sdk.DoFn[T, U] {
	to := func(emit func(U)) func(answer[T, U]) {
		return func(a answer[T, U]) {
			if a.reject != nil {
				reject(*a.reject)
			} else {
				emit(a.value)
			}
		}
	}
	return sdk.DoFn[T, U]{
		Process:  func(v T, emit func(U)) error { return c.begin(0, v, to(emit)) },
		Finish:   func(emit func(U)) error { return c.collect(0, to(emit)) },
		Teardown: func() error { c.end(); return nil },
	}
}

// callInOrder finishes each batch's calls before it takes the next, so that none is open at a watermark or a checkpoint.
func callInOrder[T, U, V any](
	in sdk.Collection[T], config *callConfig, f func(context.Context, T) (U, error), rejects bool, result func(answer[T, U]) V,
) sdk.Collection[V] {
	call := func(task *graph.Task, batch graph.Vector, stamps []graph.Stamp, out func(graph.Vector, []graph.Stamp) error) error {
		c, results := newCaller(task.Context, config, f, rejects), make([]V, batch.Len())
		defer c.end()
		take := func(a answer[T, U]) { results[a.row] = result(a) }
		for row, v := range graph.Rows[T](batch) {
			if err := c.begin(row, v, take); err != nil {
				return err
			}
		}
		if err := c.collect(0, take); err != nil {
			return err
		}
		return out(&graph.Slice[V]{Rows: results}, stamps)
	}
	return build.Wrap[sdk.Collection[V]](build.Restamp(build.Unwrap(in), "Call", graph.TypeOf[V], func() build.Restamper { return call }))
}

// begin starts a call, once there is room for its answer.
func (c *caller[T, U]) begin(row int, v T, take func(answer[T, U])) error {
	if err := c.collect(c.concurrency-1, take); err != nil {
		return err
	}
	c.pending++
	c.running.Go(func() { c.guard(row, v) })
	return nil
}

func (c *caller[T, U]) end() {
	c.cancel(nil)
	c.running.Wait()
}

// collect takes the answers that are ready, and waits until at most that many are pending.
func (c *caller[T, U]) collect(pending int, take func(answer[T, U])) error {
	for c.ctx.Err() == nil && (c.pending > pending || len(c.answers) > 0) {
		select {
		case <-c.ctx.Done():
		case a := <-c.answers:
			c.pending--
			take(a)
		}
	}
	return context.Cause(c.ctx)
}

// guard sees to it that an element ends in an answer or in the step's failure.
func (c *caller[T, U]) guard(row int, v T) {
	err := errors.New("the function ended its goroutine without returning")
	defer func() {
		if r := recover(); r != nil {
			err = build.Recovered(r).Err
		}
		if err != nil {
			c.cancel(build.FailedOn(err, v))
		}
	}()
	var a answer[T, U]
	if a, err = c.resolve(v); err == nil {
		a.row = row
		c.answers <- a
	}
}

// resolve tries an element until it has an answer. An error is the step's.
func (c *caller[T, U]) resolve(v T) (a answer[T, U], err error) {
	for attempt, backoff := 1, c.backoff; ; attempt++ {
		if err := c.admit(); err != nil {
			return a, err
		}
		a.value, err = c.try(v)
		switch {
		case err == nil:
			return a, nil
		case c.ctx.Err() != nil:
			return a, context.Cause(c.ctx)
		case attempt < c.attempts && !graph.IsFinal(err):
		case c.rejects:
			return answer[T, U]{reject: &Reject[T]{Element: v, Reason: err.Error(), Attempts: attempt}}, nil
		case attempt > 1:
			return a, fmt.Errorf("after %d attempts: %w", attempt, err)
		default:
			return a, err
		}
		if err := c.sleep(backoff - rand.N(backoff/2+1)); err != nil {
			return a, err
		}
		if backoff < maxBackoff {
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// admit takes a slot. The rate is applied last, so that it spaces the calls themselves.
func (c *caller[T, U]) admit() error {
	if err := c.slots.Acquire(c.ctx, 1); err != nil {
		return err
	}
	if c.limiter == nil {
		return nil
	}
	turn := c.limiter.Reserve()
	err := c.sleep(turn.Delay())
	if err != nil {
		turn.Cancel()
		c.slots.Release(1)
	}
	return err
}

// try makes one call, and gives its slot back.
func (c *caller[T, U]) try(v T) (U, error) {
	defer c.slots.Release(1)
	if c.timeout == 0 {
		return c.f(c.ctx, v)
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.timeout)
	defer cancel()
	return c.f(ctx, v)
}

func (c *caller[T, U]) sleep(d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-c.ctx.Done():
		}
	}
	return context.Cause(c.ctx)
}
