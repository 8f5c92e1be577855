package runnertest_test

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/runner/runnertest"
	"github.com/millrace/millrace/sdk"
)

func ExampleRun() {
	// The body of a test function.
	_ = func(t *testing.T) {
		runnertest.Run(t, func(*testing.T) sdk.Runner { return direct.New() },
			runnertest.ExcludeNeeding(runnertest.Causes, "errors come back from the cluster as text"))
	}
}

func ExampleCases() {
	for _, c := range runnertest.Cases() {
		if c.Needs&runnertest.Timing != 0 {
			fmt.Println(c.Name)
		}
	}
	// Output:
	// ErrorCause
	// Cancel
	// CancelLoop
}
