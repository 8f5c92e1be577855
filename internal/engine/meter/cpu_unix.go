//go:build unix

package meter

import (
	"syscall"
	"time"
)

// ProcessorTime returns what the process has used, or 0 if that is not known.
func ProcessorTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
