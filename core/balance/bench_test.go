package balance_test

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/core/balance"
)

func benchRefine(b *testing.B, inputs []balance.Input, cfg balance.Config) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := balance.Refine(inputs, cfg); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkRefine1000x1000 plans two inputs of a million cells each. The target
// is under 100 ms.
func BenchmarkRefine1000x1000(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 4))
	uniform := func(_, _ int) int64 { return rng.Int64N(2000) }
	hot := func(_, c int) int64 {
		if c == 500 {
			return rng.Int64N(2000 * 9000)
		}
		return rng.Int64N(2000)
	}
	zipf := func(_, c int) int64 { return rng.Int64N(2_000_000 / int64(c+1)) }
	for _, c := range []struct {
		name   string
		size   func(row, column int) int64
		inter  bool
		factor float64
		tasks  int
	}{
		{"uniform", uniform, true, 4, 128},
		{"both-hot", hot, true, 4, 128},
		{"zipf", zipf, true, 4, 128},
		{"zipf-1000-tasks", zipf, true, 4, 1000},
		{"all-hot", uniform, true, 0.5, 1000},
		{"rebalance", hot, false, 4, 128},
	} {
		b.Run(c.name, func(b *testing.B) {
			inputs := []balance.Input{
				{Bytes: matrix(1000, 1000, c.size), Side: 1, InterKeyCorrelated: c.inter},
				{Bytes: matrix(1000, 1000, c.size), Side: 2, InterKeyCorrelated: c.inter},
			}
			cfg := fixed(c.tasks)
			cfg.SkewedFactor, cfg.BytesPerTask = c.factor, 64<<10
			benchRefine(b, inputs, cfg)
		})
	}
}

func BenchmarkRefineSkewedJoin(b *testing.B) { benchRefine(b, skewedJoin(256, 97, true), fixed(16)) }

func BenchmarkRefineTiny(b *testing.B) { benchRefine(b, tinyJoin(), fixed(2)) }
