package balance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/balance"
)

func ones(rows, columns int) [][]int64 {
	return matrix(rows, columns, func(_, _ int) int64 { return 1 })
}

// skewedJoin has 256 columns, one of which holds 90% of the first side.
func skewedJoin(rows, hot int, intra bool) []balance.Input {
	rng := rand.New(rand.NewPCG(uint64(rows), 3))
	return []balance.Input{
		joinSide(1, false, matrix(rows, 256, func(_, c int) int64 {
			if c == hot {
				return 9 * 255 * (950 + rng.Int64N(101))
			}
			return 500 + rng.Int64N(1001)
		})),
		joinSide(2, intra, matrix(4, 256, func(_, _ int) int64 { return rng.Int64N(400) })),
	}
}

func TestRefineLevelsAHotColumn(t *testing.T) {
	for _, rows := range []int{16, 32, 48, 64, 100, 130, 256, 400} {
		for _, hot := range []int{0, 97, 255} {
			for _, intra := range []bool{false, true} {
				for _, volume := range []int64{1, 1 << 20, 1 << 40} {
					name := fmt.Sprintf("%d rows, column %d, intra %v, %d bytes per task", rows, hot, intra, volume)
					inputs, cfg := skewedJoin(rows, hot, intra), fixed(16)
					cfg.BytesPerTask = volume
					plan, err := balance.Refine(inputs, cfg)
					require.NoError(t, err, name)
					require.NoError(t, plan.Validate(inputs, cfg), name)
					loads := plan.Loads(inputs)
					assert.LessOrEqual(t, float64(slices.Max(loads)), 1.15*sum(loads)/16, name)
				}
			}
		}
	}
}

// A row cannot be cut, so with few rows some task takes one more than its share.
func TestRefineIsLimitedOnlyByWholeRows(t *testing.T) {
	for rows := 1; rows <= 100; rows++ {
		for _, intra := range []bool{false, true} {
			inputs := skewedJoin(rows, 97, intra)
			plan, err := balance.Refine(inputs, fixed(16))
			require.NoError(t, err)
			require.NoError(t, plan.Validate(inputs, fixed(16)))

			var heaviestRow int64
			var total float64
			for _, row := range slices.Concat(inputs[0].Bytes, inputs[1].Bytes) {
				heaviestRow = max(heaviestRow, row[97])
				total += sum(row)
			}
			loads, wholeRows := plan.Loads(inputs), float64(heaviestRow*int64((rows+15)/16))
			assert.LessOrEqual(t, float64(slices.Max(loads)), 1.01*max(total/16, wholeRows), "%d rows", rows)
			assert.LessOrEqual(t, sum(loads), 1.01*total, "%d rows: the large side is reread", rows)
		}
	}
}

func TestRefineCutsBothSidesIntoAGrid(t *testing.T) {
	inputs := []balance.Input{joinSide(1, false, ones(64, 1)), joinSide(2, false, ones(64, 1))}
	cfg := fixed(16)
	cfg.SkewedFactor, cfg.BytesPerTask = 0.5, 5
	plan, err := balance.Refine(inputs, cfg)
	require.NoError(t, err)
	require.NoError(t, bruteForce(plan, inputs, cfg))
	assert.Equal(t, slices.Repeat([]int64{32}, 16), plan.Loads(inputs))
}

func TestBillionsOfSlices(t *testing.T) {
	inputs := []balance.Input{joinSide(1, false, ones(2000, 2)), joinSide(2, false, ones(2000, 2)), joinSide(3, false, ones(2000, 2))}
	cfg := balance.Config{SkewedFactor: 0.5, BytesPerTask: 1, MinParallelism: 1, MaxParallelism: 20}
	for name, planner := range planners {
		plan, err := planner(inputs, cfg)
		require.NoError(t, err, name)
		assert.NoError(t, plan.Validate(inputs, cfg), name)
	}
}

func TestSpareTasksReadNothing(t *testing.T) {
	belowMinimum := fixed(3)
	belowMinimum.Parallelism = 1
	bytes := [][]int64{{1, 2}, {3, 4}}
	for name, c := range map[string]struct {
		input balance.Input
		cfg   balance.Config
	}{
		"side":         {joinSide(0, true, bytes), belowMinimum},
		"uncorrelated": {balance.Input{Bytes: bytes, IntraKeyCorrelated: true}, fixed(3)},
	} {
		plan, err := balance.Compute([]balance.Input{c.input}, c.cfg)
		require.NoError(t, err, name)
		assert.Equal(t, [][][]balance.Block{{{block(0, 1, 0, 0)}}, {{block(0, 1, 1, 1)}}, {{}}}, plan.Tasks, name)
	}
}

func TestExtremeValues(t *testing.T) {
	inputs := []balance.Input{joinSide(1, false, [][]int64{{math.MaxInt64 / 2, 0}, {math.MaxInt64 / 2, 0}}), joinSide(2, false, [][]int64{{0, 1}})}
	for _, volume := range []int64{0, math.MaxInt64} {
		cfg := balance.Config{BytesPerTask: volume, MinParallelism: 2, MaxParallelism: math.MaxInt}
		plan, err := balance.Refine(inputs, cfg)
		require.NoError(t, err)
		require.NoError(t, bruteForce(plan, inputs, cfg))
		assert.LessOrEqual(t, slices.Max(plan.Loads(inputs)), int64(math.MaxInt64/2+1))
	}
}

func TestBadInputs(t *testing.T) {
	one := func(bytes [][]int64) []balance.Input { return []balance.Input{joinSide(1, true, bytes)} }
	var sevenSides []balance.Input
	for number := range 7 {
		sevenSides = append(sevenSides, joinSide(number, false, ones(1000, 1)))
	}
	cfg := fixed(2)
	cfg.SkewedFactor, cfg.BytesPerTask = 0.5, 1
	for want, inputs := range map[string][]balance.Input{
		"no inputs":                             nil,
		"input 0: needs at least one partition": one(nil),
		"and one subpartition":                  one([][]int64{{}}),
		"input 0: partition 1 has 1 subpartitions, but partition 0 has 2": one([][]int64{{1, 2}, {3}}),
		"input 0: partition 0, subpartition 1: size -2 is negative":       one([][]int64{{1, -2}}),
		"input 0: partition 0, subpartition 1: total size overflows":      one([][]int64{{math.MaxInt64, 1}}),
		"input 1: partition 0, subpartition 0: total size overflows":      append(one(ones(1, 2)), balance.Input{Bytes: [][]int64{{math.MaxInt64}}, Broadcast: true}),
		"input 1: has 3 subpartitions, but input 0":                       append(one(ones(1, 2)), joinSide(2, true, ones(1, 3))),
		"input 1: shares side 1 with input 0":                             append(one(ones(1, 2)), joinSide(1, false, ones(1, 2))),
		"too few for the minimum parallelism 2":                           one(ones(5, 1)),
		"input 0: 1x1 cells are too few for 2 tasks":                      {{Bytes: ones(1, 1)}},
		"over 2^61 combinations":                                          sevenSides,
	} {
		for name, planner := range planners {
			_, err := planner(inputs, cfg)
			assert.ErrorContains(t, err, want, name)
		}
	}
}

func TestBadConfig(t *testing.T) {
	side, broadcast := joinSide(1, true, ones(2, 4)), balance.Input{Bytes: ones(1, 1), Broadcast: true}
	for _, c := range []struct {
		want  string
		input balance.Input
		cfg   balance.Config
	}{
		{"skewed factor NaN", side, balance.Config{SkewedFactor: math.NaN(), MaxParallelism: 1}},
		{"skewed factor -1", side, balance.Config{SkewedFactor: -1, MaxParallelism: 1}},
		{"skewed threshold -1", side, balance.Config{SkewedThreshold: -1, MaxParallelism: 1}},
		{"bytes per task -1", side, balance.Config{BytesPerTask: -1, MaxParallelism: 1}},
		{"parallelism -1", side, balance.Config{Parallelism: -1, MaxParallelism: 1}},
		{"minimum parallelism -1", side, balance.Config{MinParallelism: -1, MaxParallelism: 1}},
		{"3 is above the maximum 2", side, balance.Config{MinParallelism: 3, MaxParallelism: 2}},
		{"maximum parallelism 0", side, balance.Config{}},
		{"limit of 65536 tasks", side, fixed(math.MaxInt)},
		{"parallelism 0 is outside 1..65536", broadcast, balance.Config{}},
		{"parallelism 65537 is outside", broadcast, balance.Config{Parallelism: 65537}},
	} {
		inputs := []balance.Input{c.input}
		for name, planner := range planners {
			_, err := planner(inputs, c.cfg)
			assert.ErrorContains(t, err, c.want, name)
		}
		assert.ErrorContains(t, balance.Plan{}.Validate(inputs, c.cfg), c.want)
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	inputs := []balance.Input{joinSide(1, false, ones(2, 1)), joinSide(2, true, ones(2, 1))}
	top, bottom, all := block(0, 0, 0, 0), block(1, 1, 0, 0), block(0, 1, 0, 0)
	for want, tasks := range map[string][][][]balance.Block{
		"0 tasks, outside 2..2":                                                 nil,
		"task 1 lists 1 inputs, not 2":                                          {{{all}, {all}}, {{}}},
		"task 0: block {{0 2} {0 0}} is empty or outside input 0":               {{{block(0, 2, 0, 0)}, {all}}, {{}, {}}},
		"task 0 reads partition 1 of input 0 twice":                             {{{all, bottom}, {all}}, {{}, {}}},
		"task 0 must read all of it, but misses partition 1 of input 1":         {{{all}, {top}}, {{all}, {bottom}}},
		"partition 1 of input 0 with partition 0 of input 1 is read by no task": {{{top}, {all}}, {{bottom}, {}}},
		"input 0 with partition 0 of input 1 is read by both task 0 and task 1": {{{top}, {all}}, {{all}, {all}}},
	} {
		assert.ErrorContains(t, balance.Plan{Tasks: tasks}.Validate(inputs, fixed(2)), want)
	}
}

func TestLoadsIgnoresWhatIsOutside(t *testing.T) {
	inputs := []balance.Input{{Bytes: [][]int64{{1, 2}, {4, 8}}}}
	plan := balance.Plan{Tasks: [][][]balance.Block{
		{{block(-3, 0, 1, math.MaxInt), block(1, 1, 0, 0)}, {block(0, 0, 0, 0)}},
		{{block(1, 0, 0, 1)}},
		{},
	}}
	assert.Equal(t, []int64{6, 0, 0}, plan.Loads(inputs))
}

func tinyJoin() []balance.Input {
	return []balance.Input{
		joinSide(1, false, [][]int64{{900, 10, 20, 30}, {800, 30, 20, 10}}),
		joinSide(2, true, [][]int64{{5, 6, 7, 8}, {8, 7, 6, 5}}),
	}
}

func TestTinyPlansAllocateLittle(t *testing.T) {
	inputs := tinyJoin()
	allocs := testing.AllocsPerRun(10, func() {
		if _, err := balance.Refine(inputs, fixed(2)); err != nil {
			t.Error(err)
		}
	})
	assert.LessOrEqual(t, allocs, 50.0)
}
