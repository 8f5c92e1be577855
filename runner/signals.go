package runner

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace/millrace/sdk"
)

// watchSignals returns a context that the first signal cancels or drains.
func watchSignals(ctx context.Context, p *sdk.Pipeline) (_ context.Context, stop func()) {
	if g, err := p.Graph(); err != nil || !g.Unbounded() {
		return onSignal(ctx, os.Interrupt, syscall.SIGTERM)
	}
	ctx, stopTerminations := onSignal(ctx, syscall.SIGTERM)
	interrupted, stopInterrupts := onSignal(ctx, os.Interrupt)
	ctx, drain := sdk.WithDrain(ctx)
	terminated := ctx
	context.AfterFunc(interrupted, func() {
		if terminated.Err() == nil {
			drain()
		}
	})
	return ctx, func() {
		stopTerminations()
		stopInterrupts()
	}
}

// onSignal returns a context that ends at the first of the signals. The next one ends the process.
func onSignal(ctx context.Context, signals ...os.Signal) (context.Context, func()) {
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
