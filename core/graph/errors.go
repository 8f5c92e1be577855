package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace/millrace/internal/value/show"
)

// StepError is a failure of one step.
type StepError struct {
	// Step is the step's path, and Site the user's line that added it.
	Step, Site string
	Err        error
	// Title, if set, names the step in the message: see [Node.Title].
	Title string
	// Element is the one that the step's function was given, shortened, if that is known.
	// It is no part of the message, so that data stays out of logs.
	Element string `json:"-"`
}

func (e *StepError) Error() string {
	if e.Site == "" {
		return fmt.Sprintf("step %q: %v", cmp.Or(e.Title, e.Step), e.Err)
	}
	return fmt.Sprintf("step %q (%s): %v", cmp.Or(e.Title, e.Step), e.Site, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }

// PanicError is a panic in a user's function. If the value is an error, it unwraps to it.
type PanicError struct {
	Value any
	// Stack is the whole stack, as from [debug.Stack].
	Stack []byte
}

// Error gives the value, and the stack from the function that panicked out to the step that called it.
func (e *PanicError) Error() string {
	// After a heading, each frame takes two lines: the call, and its place.
	lines := strings.SplitAfter(string(e.Stack), "\n")
	first := 0
	for i, line := range lines {
		if strings.HasPrefix(line, "panic(") || i == first && (strings.HasPrefix(line, "runtime.") || strings.HasPrefix(line, "internal/runtime/")) {
			first = min(i+2, len(lines))
		}
	}
	end := len(lines)
	for i := first; i+1 < len(lines); i += 2 {
		ours := strings.HasPrefix(lines[i], library+"sdk.") || strings.HasPrefix(lines[i], library+"internal/engine/")
		if ours && i > first && !strings.HasPrefix(lines[i-2], library+"internal/") && !strings.Contains(lines[i+1], "_test.go:") {
			end = i
			break
		}
	}
	for i := first; i < end; i++ { // a call's arguments are data, which must stay out of logs
		if open := strings.LastIndexByte(lines[i], '('); open > 0 && strings.HasSuffix(lines[i], ")\n") {
			lines[i] = lines[i][:open] + "(...)\n"
		}
	}
	return fmt.Sprintf("panic: %v\n\n%s", e.Value, strings.Join(lines[first:end], ""))
}

const library = "github.com/millrace/millrace/"

func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// Abort is a panic value that carries an error out through a user's function
// that has no way to return it. [Node.Guard] turns it back into the error.
type Abort struct{ Err error }

// Error makes an abort that no guard caught readable.
func (a Abort) Error() string { return a.Err.Error() }

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that another try would not cure. It keeps nil as nil.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// IsFinal reports whether err wraps an error from [Final].
func IsFinal(err error) bool { return errors.As(err, new(finalError)) }

// Blame names the node in err, unless err already names a step. It keeps nil as nil.
func (n *Node) Blame(err error) error {
	if err == nil {
		return nil
	}
	if named := new(*StepError); errors.As(err, named) {
		return err
	}
	blamed := &StepError{Step: n.Path(), Title: n.Title, Site: n.Site, Err: err}
	if culprit, ok := errors.AsType[*show.Culprit](err); ok {
		if blamed.Element = culprit.Element; err == culprit { //nolint:errorlint // only a bare one can be taken off
			blamed.Err = culprit.Err
		}
	}
	return blamed
}

// Unblame takes the step's name off an error that only says that the context is done, which is no
// fault of the step that was running. A runner applies it to the error of a run.
func Unblame(ctx context.Context, err error) error {
	switch e := err.(type) { //nolint:errorlint // it rebuilds the error
	case *StepError:
		if ctx.Err() != nil && (errors.Is(e, ctx.Err()) || errors.Is(e, context.Cause(ctx))) {
			return context.Cause(ctx)
		}
	case interface{ Unwrap() error }:
		if inner := e.Unwrap(); ctx.Err() != nil && inner != nil && inner.Error() == err.Error() { // a mere mark
			if bare := Unblame(ctx, inner); bare.Error() != err.Error() {
				return bare
			}
		}
	case interface{ Unwrap() []error }:
		if ctx.Err() == nil || errors.Join(e.Unwrap()...).Error() != err.Error() {
			break
		}
		var parts []error
		for _, part := range e.Unwrap() {
			parts = append(parts, Unblame(ctx, part))
		}
		return errors.Join(parts...)
	}
	return err
}

// Guard calls f, turns a panic into an error, and blames the node.
func (n *Node) Guard(f func() error) (err error) {
	returned := false
	defer func() {
		switch r := recover().(type) {
		case nil:
			if !returned {
				atomic.StoreInt32(&n.exited, 1)
			}
		case Abort:
			err = r.Err
		default:
			err = &PanicError{Value: r, Stack: debug.Stack()}
		}
		err = n.Blame(err)
	}()
	err = f()
	returned = true
	return err
}

// Exited returns the error of a goroutine that a function ended inside [Node.Guard],
// which no recover can prevent. It names the innermost step that was running.
func (g *Graph) Exited() error {
	err := Final(errors.New("a function ended its goroutine, as runtime.Goexit and testing's Fatal do"))
	for _, n := range slices.Backward(g.Nodes) {
		if atomic.SwapInt32(&n.exited, 0) == 1 {
			err = n.Blame(err)
		}
	}
	return err
}

// Isolate calls f on another goroutine and waits, so that a function that ends its
// goroutine gives the error of [Graph.Exited] and leaves the caller's alive.
func (g *Graph) Isolate(f func() error) (err error) {
	returned, done := false, make(chan struct{})
	go func() {
		defer close(done)
		err = f()
		returned = true
	}()
	if <-done; !returned {
		return g.Exited()
	}
	return err
}
