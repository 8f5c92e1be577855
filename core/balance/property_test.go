package balance_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/balance"
)

func randomProblem(rng *rand.Rand) ([]balance.Input, balance.Config) {
	columns, rows := 1+rng.IntN(8), 1+rng.IntN(6)
	scale := []int64{2, 6, 1000, math.MaxInt64 / 4 / 8 / 6 / 200}[rng.IntN(4)]
	hot, sparse := rng.IntN(columns+1), rng.IntN(3) == 0
	intra := []bool{rng.IntN(3) == 0, rng.IntN(3) == 0, rng.IntN(3) == 0}

	inputs := make([]balance.Input, 1+rng.IntN(4))
	for i := range inputs {
		in := &inputs[i]
		in.Side = rng.IntN(3)
		in.Broadcast, in.InterKeyCorrelated, in.IntraKeyCorrelated = rng.IntN(10) == 0, rng.IntN(5) > 0, intra[in.Side]
		width := columns
		if in.Broadcast || !in.InterKeyCorrelated {
			width = 1 + rng.IntN(8)
		}
		if rng.IntN(2) == 0 {
			rows = 1 + rng.IntN(6)
		}
		in.Bytes = matrix(rows, width, func(_, c int) int64 {
			switch {
			case sparse && rng.IntN(2) == 0:
				return 0
			case c == hot:
				return rng.Int64N(scale * 200)
			}
			return rng.Int64N(scale)
		})
	}
	cfg := balance.Config{
		SkewedFactor:    []float64{0, 0.5, 1, 4, math.Inf(1)}[rng.IntN(5)],
		SkewedThreshold: rng.Int64N(scale),
		BytesPerTask:    []int64{0, rng.Int64N(scale * 10), rng.Int64N(scale * 1000), math.MaxInt64}[rng.IntN(4)],
		Parallelism:     1 + rng.IntN(6),
		MinParallelism:  1 + rng.IntN(6),
	}
	cfg.MaxParallelism = cfg.MinParallelism + rng.IntN(3)*rng.IntN(8)
	return inputs, cfg
}

func TestRandomPlansAreValid(t *testing.T) {
	const seeds = 4000
	var planned, improved int
	for seed := range uint64(seeds) {
		inputs, cfg := randomProblem(rand.New(rand.NewPCG(seed, 1)))
		plan, err := balance.Compute(inputs, cfg)
		refined, refineErr := balance.Refine(inputs, cfg)
		require.Equal(t, err, refineErr, "seed %d", seed)
		if err != nil {
			require.ErrorContains(t, err, "too few", "seed %d", seed)
			continue
		}
		for _, p := range []balance.Plan{plan, refined} {
			require.NoError(t, bruteForce(p, inputs, cfg), "seed %d", seed)
			require.NoError(t, p.Validate(inputs, cfg), "seed %d", seed)
		}
		require.Len(t, refined.Tasks, len(plan.Tasks), "seed %d", seed)

		planned++
		before, after := slices.Max(plan.Loads(inputs)), slices.Max(refined.Loads(inputs))
		require.LessOrEqual(t, after, before, "seed %d", seed)
		if after < before {
			improved++
		}
		again, _ := balance.Refine(inputs, cfg)
		require.Equal(t, refined, again, "seed %d", seed)
	}
	assert.Greater(t, planned, seeds/2)
	assert.Greater(t, improved, seeds/5)
}

func TestValidateAgreesWithBruteForce(t *testing.T) {
	verdicts := map[string]int{}
	for seed := range uint64(4000) {
		rng := rand.New(rand.NewPCG(seed, 2))
		inputs, cfg := randomProblem(rng)
		plan, err := balance.Refine(inputs, cfg)
		if err != nil {
			continue
		}
		damage(rng, plan)
		want, got := bruteForce(plan, inputs, cfg), plan.Validate(inputs, cfg)
		require.Equal(t, want == nil, got == nil, "seed %d: brute force: %v; Validate: %v", seed, want, got)
		if want == nil {
			verdicts["valid"]++
		} else {
			verdicts[want.Error()[:6]]++
		}
	}
	for _, v := range []string{"valid", "rule 1", "rule 2", "rule 3", "rule 4", "rule 5"} {
		assert.Greater(t, verdicts[v], 10, v)
	}
}

// damage drops, moves, copies or resizes one block.
func damage(rng *rand.Rand, plan balance.Plan) {
	i := rng.IntN(len(plan.Tasks[0]))
	from, to := &plan.Tasks[rng.IntN(len(plan.Tasks))][i], &plan.Tasks[rng.IntN(len(plan.Tasks))][i]
	if len(*from) == 0 {
		return
	}
	at := rng.IntN(len(*from))
	b := (*from)[at]
	switch rng.IntN(4) {
	case 0:
		*from = slices.Delete(*from, at, at+1)
	case 1:
		*from = slices.Delete(*from, at, at+1)
		*to = append(*to, b)
	case 2:
		*to = append(*to, b)
	default:
		*[]*int{&b.Partitions.Lo, &b.Partitions.Hi, &b.Subpartitions.Lo, &b.Subpartitions.Hi}[rng.IntN(4)] += 2*rng.IntN(2) - 1
		(*from)[at] = b
	}
}
