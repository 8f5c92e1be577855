package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The harness checks each example's output against the generator's sequential answer.
func TestExamplesGiveTheRightAnswers(t *testing.T) {
	cache := t.TempDir()
	for _, args := range []string{"-runner direct", "-runner adaptive", "-memory 32MiB -parallelism 5 -result-type PIPELINED_BOUNDED"} {
		cfg, err := parseFlags([]string{"-scale", "0.001", "-runs", "1", "-peers", "none", "-args", args}, io.Discard)
		require.NoError(t, err)
		cfg.cache = cache
		var out strings.Builder
		require.NoError(t, run(t.Context(), cfg, &out, &out), "%s\n%s", args, &out)
		require.Equal(t, 6, strings.Count(out.String(), "| Millrace |"), out.String())
	}
}
