package observe

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

// BenchmarkWatching prices watching a tiny run, and one of a thousand tiny rounds.
func BenchmarkWatching(b *testing.B) {
	shuffle := func(_ *iteration.Body, c sdk.Collection[int]) sdk.Collection[int] {
		return sdk.KeyBy(c, func(v int) int { return v }).Reduce(func(a, b int) int { return a + b }).Values()
	}
	tiny, rounds := sdk.NewPipeline(), sdk.NewPipeline()
	sdk.Collect(shuffle(nil, numbers(tiny, 10)))
	iteration.Repeat(numbers(rounds, 1000), 1000, shuffle)
	for name, p := range map[string]*sdk.Pipeline{"tiny": tiny, "rounds": rounds} {
		for watcher, f := range map[string]func(adaptive.Event){"none": nil, "progress": Progress(io.Discard), "report": NewRecorder("").Record} {
			b.Run(name+"/"+watcher, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, err := p.Run(b.Context(), adaptive.New(adaptive.Observe(f)))
					require.NoError(b, err)
				}
			})
		}
	}
}
