// Prism serves Beam's Prism runner on a free port of 127.0.0.1, which it prints,
// until it is stopped.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace/millrace/runner/portable/internal/prism"
)

func main() {
	server, err := prism.Start(0, slog.New(slog.DiscardHandler))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Address)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
	server.Stop()
}
