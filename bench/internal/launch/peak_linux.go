package main

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of grandchildren that outlive the
// command, as the JVM behind PySpark does.
func adoptOrphans() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// peak waits for the orphans, and adds their peaks to the command's.
func peak(command *os.ProcessState) int64 {
	kib := command.SysUsage().(*syscall.Rusage).Maxrss
	for {
		var usage syscall.Rusage
		if _, err := syscall.Wait4(-1, nil, 0, &usage); err == nil {
			kib += usage.Maxrss
		} else if !errors.Is(err, syscall.EINTR) {
			return int64(kib) << 10 //nolint:unconvert // an int32 on 32-bit systems
		}
	}
}
