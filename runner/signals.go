package runner

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace/millrace/internal/engine/eventtime"
	"github.com/millrace/millrace/sdk"
)

// watchSignals returns a context that the first signal ends. An interrupt stops a stream
// in good order instead, by draining it if that is asked for.
func watchSignals(ctx context.Context, p *sdk.Pipeline, drains bool) (_ context.Context, stop func()) {
	if g, err := p.Graph(); err != nil || !g.Unbounded() {
		return onSignal(ctx, os.Interrupt, syscall.SIGTERM)
	}
	ctx, stopTerminations := onSignal(ctx, syscall.SIGTERM)
	// Only the signal may close this: a cancelled run must not go on to fire its windows.
	interrupted, stopInterrupts := onSignal(context.Background(), os.Interrupt)
	return eventtime.WithInterrupt(ctx, eventtime.Interrupt{Asked: interrupted.Done(), Drains: drains}), func() {
		stopTerminations()
		stopInterrupts()
	}
}

// onSignal returns a context that ends at the first of the signals. The next one ends the process.
func onSignal(ctx context.Context, signals ...os.Signal) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signalled, stop := signal.NotifyContext(context.Background(), signals...)
	forget := context.AfterFunc(signalled, func() {
		stop()
		cancel(stopped{context.Cause(signalled)})
	})
	return ctx, func() {
		forget()
		stop()
		cancel(nil)
	}
}

// stopped is the error of a run that a signal has cancelled.
type stopped struct{ signal error }

func (s stopped) Error() string { return "stopped: " + s.signal.Error() }
func (s stopped) Unwrap() error { return context.Canceled }
