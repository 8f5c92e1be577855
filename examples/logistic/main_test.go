package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

var truth = [4]float64{1.5, -1, 0, 0.5}

func probability(w [4]float64, x []float64) float64 {
	return 1 / (1 + math.Exp(-(w[0]*x[0] + w[1]*x[1] + w[2]*x[2] + w[3])))
}

func draw(n int) (samples []sample) {
	r := rand.New(rand.NewPCG(7, 8))
	for range n {
		x := []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64()}
		samples = append(samples, sample{r.Float64() < probability(truth, x), x})
	}
	return samples
}

// plain is the textbook algorithm, at a rate of 4 and a tolerance of 0.001.
func plain(samples []sample, rounds int) (w [4]float64, printed string) {
	n := float64(len(samples))
	for round := 1; ; round++ {
		var g [4]float64
		var loss, square float64
		for _, s := range samples {
			p, y := probability(w, s.Features), map[bool]float64{true: 1}[s.Label]
			loss -= (y*math.Log(p) + (1-y)*math.Log(1-p)) / n
			for i, x := range [4]float64{s.Features[0], s.Features[1], s.Features[2], 1} {
				g[i] += (p - y) * x / n
			}
		}
		for i := range w {
			w[i], square = w[i]-4*g[i], square+g[i]*g[i]
		}
		if flat := math.Sqrt(square) <= 0.001; flat || round == rounds {
			return w, fmt.Sprintf("rounds: %d\nconverged: %t\nloss: %.6f\nweights: %.6f\nintercept: %.6f\n", round, flat, loss, w[:3], w[3])
		}
	}
}

func fit(t *testing.T, samples []sample, args ...string) (string, error) {
	p, dir := sdk.NewPipeline(), t.TempDir()
	parquetio.Write(sdk.Create(p, samples...), dir, parquetio.RowGroupRows(250))
	_, err := p.Run(t.Context(), direct.New())
	require.NoError(t, err)
	var out strings.Builder
	err = run(t.Context(), append(args, "-input", dir, "-rate", "4", "-tolerance", "0.001"), &out)
	return out.String(), err
}

func TestEqualsPlainGo(t *testing.T) {
	samples := draw(2000)
	weights, converged := plain(samples, 200)
	assert.InDeltaSlice(t, truth[:], weights[:], 0.2)
	assert.Contains(t, converged, "converged: true")
	_, capped := plain(samples, 3)
	for _, runner := range []string{"direct", "adaptive"} {
		for rounds, want := range map[string]string{"200": converged, "3": capped} {
			got, err := fit(t, samples, "-runner", runner, "-rounds", rounds)
			require.NoError(t, err)
			assert.Equal(t, want, got, runner)
		}
	}
}

func TestBadSamples(t *testing.T) {
	for want, samples := range map[string][]sample{
		"has no samples":                nil,
		"has 1 features, and another 2": {{true, []float64{1}}, {false, []float64{1, 2}}},
		"[NaN] have no finite score":    {{true, []float64{math.NaN()}}},
	} {
		for _, runner := range []string{"direct", "adaptive"} {
			_, err := fit(t, samples, "-runner", runner)
			assert.ErrorContains(t, err, want, runner)
		}
	}
}
