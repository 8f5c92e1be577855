package main

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
)

// With no feedback every gradient would be taken at zero, and the weights would run off.
func TestLearnsTheWeights(t *testing.T) {
	const updates = 120
	script, rng := sdktest.NewScript[sample](), rand.New(rand.NewPCG(3, 4))
	for i := range updates {
		some := make([]sample, *batch)
		for j := range some {
			some[j] = draw(rng)
		}
		script.Add(time.Unix(int64(i), 0), some...)
	}
	for _, r := range []sdk.Runner{direct.New(), adaptive.New()} {
		models := sdktest.Elements(t, learn(script.Read(sdk.NewPipeline())), sdktest.On(r))
		require.Len(t, models, updates)
		last := slices.MaxFunc(models, func(a, b model) int { return cmp.Compare(a.Updates, b.Updates) })
		assert.InDeltaSlice(t, truth[:], last.Weights[:], 0.01)
	}
}

func TestProgram(t *testing.T) {
	*samples = 8 * *batch
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.Regexp(t, `^after 1 updates: .*\nafter 2 updates: .*\nafter 4 updates: .*\nafter 8 updates: .*\n$`, out.String())
}
