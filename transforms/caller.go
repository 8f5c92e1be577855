package transforms

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/sdk"
)

// caller makes one task's calls, each on a goroutine. Only the task's own
// goroutine emits. A failure of the step cancels ctx, with itself as the cause.
type caller[T, U any] struct {
	*callConfig
	f      func(context.Context, T) (U, error)
	reject func(Reject[T]) // nil if an error fails the step

	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	// answers has room for all pending calls, so that none waits for the task while
	// another task waits for its slot.
	answers chan answer[T, U]
	pending int
}

type answer[T, U any] struct {
	value  U
	reject *Reject[T]
}

func newCaller[T, U any](
	ctx *sdk.Context, config *callConfig, f func(context.Context, T) (U, error), reject func(Reject[T]),
) sdk.DoFn[T, U] {
	c := &caller[T, U]{callConfig: config, f: f, reject: reject, answers: make(chan answer[T, U], config.concurrency)}
	c.ctx, c.cancel = context.WithCancelCause(ctx.Context)
	return sdk.DoFn[T, U]{
		Process: func(v T, emit func(U)) error {
			if err := c.collect(c.concurrency-1, emit); err != nil {
				return err
			}
			c.pending++
			c.running.Go(func() { c.guard(v) })
			return nil
		},
		Finish: func(emit func(U)) error { return c.collect(0, emit) },
		Teardown: func() error {
			c.cancel(nil)
			c.running.Wait()
			return nil
		},
	}
}

// collect emits the answers that are ready, and waits until at most that many are pending.
func (c *caller[T, U]) collect(pending int, emit func(U)) error {
	for c.ctx.Err() == nil && (c.pending > pending || len(c.answers) > 0) {
		select {
		case <-c.ctx.Done():
		case a := <-c.answers:
			if c.pending--; a.reject != nil {
				c.reject(*a.reject)
			} else {
				emit(a.value)
			}
		}
	}
	return context.Cause(c.ctx)
}

// guard sees to it that an element ends in an answer or in the step's failure.
func (c *caller[T, U]) guard(v T) {
	err := errors.New("the function ended its goroutine without returning")
	defer func() {
		if r := recover(); r != nil {
			if abort, ok := r.(graph.Abort); ok {
				err = abort.Err
			} else {
				err = &graph.PanicError{Value: r, Stack: debug.Stack()}
			}
		}
		if err != nil {
			c.cancel(err)
		}
	}()
	var a answer[T, U]
	if a, err = c.resolve(v); err == nil {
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
		case c.reject != nil:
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
