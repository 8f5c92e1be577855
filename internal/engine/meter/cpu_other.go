//go:build !unix

package meter

import "time"

// ProcessorTime is not known here.
func ProcessorTime() time.Duration { return 0 }
