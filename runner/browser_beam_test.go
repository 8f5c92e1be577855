//go:build unix && beam

package runner

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/sdk"
)

// This runs on Flink if MILLRACE_TEST_FLINK names its job server, and else on Prism.
func TestTheFirstScreenDiagnosesOnACluster(t *testing.T) {
	diagnose(t, "-runner", "portable", "-parallelism", "2", "-endpoint", os.Getenv("MILLRACE_TEST_FLINK"))
}

func TestASampleAndItsFailureOnACluster(t *testing.T) {
	p := sdk.NewPipeline()
	sdk.Collect(sdk.Map(sdk.Create(p, 3, 2, 1, 0), func(n int) int { return 6 / n }))
	arguments := []string{"-runner", "portable", "-endpoint", os.Getenv("MILLRACE_TEST_FLINK"), "-show-element"}
	_, _, err := runWith(t.Context(), t, p, append(arguments, "-sample", "3")...)
	require.NoError(t, err)
	_, printed, err := runWith(t.Context(), t, p, arguments...)
	assert.ErrorContains(t, err, "divide by zero")
	assert.Contains(t, printed, "failed on the element 0")
}
