package persistent_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/persistent"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
)

func TestOnTheAdaptiveRunner(t *testing.T) {
	const rows = 300_000 // several splits
	for _, tasks := range []int{1, 3} {
		t.Run(fmt.Sprint(tasks, " tasks"), func(t *testing.T) {
			dir, runner := t.TempDir(), adaptive.New(adaptive.Parallelism(tasks), adaptive.SpillDir(t.TempDir()))
			triple := func(i int) int { return 3 * i }

			p := sdk.NewPipeline()
			numbers := sdk.Create(p, upTo(rows)...)
			persistent.Keep(numbers.Sort(cmp.Compare), dir, "sorted")
			persistent.KeepKeyed(sdk.KeyBy(numbers, func(i int) int { return i }), dir, "all")
			persistent.KeepKeyed(sdk.KeyBy(numbers, triple).Reduce(func(a, _ int) int { return a }), dir, "triples")
			_, err := p.Run(t.Context(), runner)
			require.NoError(t, err)

			p = sdk.NewPipeline()
			sorted := persistent.Read[int](p, dir, "sorted")
			all := persistent.ReadKeyed[int, int](p, dir, "all")
			inOrder := sdk.Collect(sorted)
			joins := []sdk.Collected[sdk.Pair[int, int]]{
				sdk.Collect(sdk.Join(all, persistent.ReadKeyed[int, int](p, dir, "triples")).Values()),
				sdk.Collect(sdk.Join(all, sdk.KeyBy(sorted, triple)).Values()),
			}
			result, err := p.Run(t.Context(), runner)
			require.NoError(t, err)

			got, err := inOrder.Slice(result)
			require.NoError(t, err)
			require.True(t, slices.Equal(upTo(rows), got), "the order is lost")
			var want []sdk.Pair[int, int]
			for i := range rows / 3 {
				want = append(want, sdk.Pair[int, int]{Left: 3 * i, Right: i})
			}
			for i, join := range joins {
				pairs, err := join.Slice(result)
				require.NoError(t, err)
				slices.SortFunc(pairs, func(a, b sdk.Pair[int, int]) int { return cmp.Compare(a.Left, b.Left) })
				require.True(t, slices.Equal(want, pairs), "join %d gave %d rows", i, len(pairs))
			}
		})
	}
}
