package main

import (
	"os"
	"syscall"
)

func adoptOrphans() error { return nil }

// peak leaves out grandchildren that outlive the command.
func peak(command *os.ProcessState) int64 {
	return command.SysUsage().(*syscall.Rusage).Maxrss
}
