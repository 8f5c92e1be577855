// Launch runs a command and writes its time in nanoseconds and its peak
// resident memory in bytes to a file.
//
//	launch FILE COMMAND [ARGUMENT...]
//
// It is a program of its own because Linux starts a child's memory high-water
// mark at its parent's. This one stays near 2 MB, whatever the harness holds.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: launch FILE COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	if err := launch(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "launch:", err)
		os.Exit(1)
	}
}

func launch(figures, name string, args []string) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		<-stop
		_ = cmd.Process.Kill()
	}()
	err := cmd.Wait()
	elapsed := time.Since(start)
	if err != nil {
		return err
	}
	return os.WriteFile(figures, fmt.Appendln(nil, elapsed.Nanoseconds(), peak(cmd.ProcessState)), 0o644)
}
