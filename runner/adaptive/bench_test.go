package adaptive_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms"
)

// chain sums numbers, each increased by that many maps.
func chain(tb testing.TB, elements int64, maps int) func() {
	p := sdk.NewPipeline()
	c := numbers(p, elements)
	for range maps {
		c = sdk.Map(c, func(v int64) int64 { return v + 1 })
	}
	sum := sdk.Collect(transforms.Sum(c))
	return func() {
		result, err := p.Run(tb.Context(), adaptive.New(adaptive.Parallelism(1)))
		require.NoError(tb, err)
		got, err := sum.One(result)
		require.NoError(tb, err)
		require.Equal(tb, elements*(elements-1)/2+elements*int64(maps), got)
	}
}

func TestChainAllocatesNothingPerElement(t *testing.T) {
	few, many := testing.AllocsPerRun(2, chain(t, 10_000, 10)), testing.AllocsPerRun(2, chain(t, 1_000_000, 10))
	assert.Less(t, many-few, 100.0)
}

// BenchmarkChainOfTenMaps charges the maps with the source and the sum too, on one core.
func BenchmarkChainOfTenMaps(b *testing.B) {
	const elements = 4_000_000
	run := chain(b, elements, 10)
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/elements/10, "ns/element/step")
}

// BenchmarkTenElements builds and runs a pipeline with a shuffle.
func BenchmarkTenElements(b *testing.B) {
	for b.Loop() {
		p := sdk.NewPipeline()
		got := sdk.Collect(modulo(numbers(p, 10), 3).Reduce(add).Values())
		result, err := p.Run(b.Context(), adaptive.New())
		require.NoError(b, err)
		sums, _ := got.Slice(result)
		require.Len(b, sums, 3)
	}
}

// BenchmarkRound runs 10,000 rounds over 1,000 elements.
func BenchmarkRound(b *testing.B) {
	const rounds = 10_000
	for name, step := range map[string]func(*iteration.Body, ints) ints{
		"map":     func(_ *iteration.Body, c ints) ints { return sdk.Map(c, func(v int64) int64 { return v + 1 }) },
		"shuffle": func(_ *iteration.Body, c ints) ints { return modulo(c, 1000).Reduce(add).Values() },
	} {
		b.Run(name, func(b *testing.B) {
			p := sdk.NewPipeline()
			iteration.Repeat(numbers(p, 1000), rounds, step)
			for b.Loop() {
				result, err := p.Run(b.Context(), adaptive.New())
				require.NoError(b, err)
				require.Len(b, result.Loops()[0].Rounds, rounds)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)/rounds, "µs/round")
		})
	}
}
