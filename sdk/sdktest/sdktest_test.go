package sdktest_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
)

// spy records what an assertion reports.
type spy struct {
	testing.TB
	said string
}

func (s *spy) Errorf(format string, args ...any) { s.said += fmt.Sprintf(format, args...) }
func (s *spy) Fatalf(format string, args ...any) { s.Errorf(format, args...); runtime.Goexit() }

func reported(t *testing.T, f func(testing.TB)) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() { defer close(done); f(s) }()
	<-done
	return s.said
}

type brokenRunner struct{}

func (brokenRunner) Run(context.Context, *graph.Graph) (*graph.Outcome, error) {
	return nil, errors.New("out of order")
}

func TestAssertions(t *testing.T) {
	c := sdk.Create(sdk.NewPipeline(), 3, 1, 2, 2)
	sorted := c.Sort(cmp.Compare[int])
	keyed := sdk.KeyBy(c, func(n int) bool { return n%2 == 0 })
	groups := sdk.GroupByKey(keyed)

	sdktest.Equal(t, c, []int{2, 1, 2, 3})
	sdktest.Equal(t, sorted, []int{1, 2, 2, 3}, sdktest.InOrder())
	sdktest.EqualPairs(t, keyed, []sdk.KV[bool, int]{{Value: 1}, {Value: 3}, {Key: true, Value: 2}, {Key: true, Value: 2}})
	sdktest.EqualMap(t, groups, map[bool]sdk.Group[int]{false: sdk.GroupOf(3, 1), true: sdk.GroupOf(2, 2)})
	sdktest.EqualMap(t, sdk.GroupByKeySorted(keyed, cmp.Compare[int]),
		map[bool]sdk.Group[int]{false: sdk.GroupOf(1, 3), true: sdk.GroupOf(2, 2)}, sdktest.InOrder())

	for want, f := range map[string]func(testing.TB){
		"unexpected (1):\n  + 2\n":     func(t testing.TB) { sdktest.Equal(t, c, []int{1, 2, 3}) },
		"the order differs at index 1": func(t testing.TB) { sdktest.Equal(t, sorted, []int{1, 3, 2, 2}, sdktest.InOrder()) },
		"- {Key: true, Value: group[2]}": func(t testing.TB) {
			sdktest.EqualMap(t, groups, map[bool]sdk.Group[int]{false: sdk.GroupOf(3, 1), true: sdk.GroupOf(2)})
		},
		"out of order":        func(t testing.TB) { sdktest.Equal(t, c, nil, sdktest.On(brokenRunner{})) },
		"the pipeline is nil": func(t testing.TB) { sdktest.Equal(t, sdk.Collection[int]{}, nil) },
	} {
		assert.Contains(t, reported(t, f), want)
	}
}

func alike[T any](a, b T, options ...sdktest.Option) bool {
	return sdktest.Diff([]T{a}, []T{b}, options...) == ""
}

type hidden struct {
	at   time.Time
	n    *int
	tags map[string][]float64
}

type ring struct{ next *ring }

func TestEquality(t *testing.T) {
	at, cycle := time.Unix(1e9, 5), new(ring)
	cycle.next = cycle
	assert.True(t, alike(math.NaN(), math.NaN()))
	assert.True(t, alike(0, math.Copysign(0, -1)))
	assert.True(t, alike(hidden{at: at, n: new(1)}, hidden{at: at.In(time.FixedZone("x", 3600)), n: new(1)}))
	assert.True(t, alike(big.NewInt(0), new(big.Int).Sub(big.NewInt(5), big.NewInt(5))))
	assert.True(t, alike(cycle, cycle))
	assert.True(t, alike(sdk.GroupOf(1, 2), sdk.GroupOf(2, 1)))

	assert.False(t, alike(sdk.GroupOf(1, 2), sdk.GroupOf(2, 1), sdktest.InOrder()))
	assert.False(t, alike(hidden{n: new(1)}, hidden{n: new(2)}))
	assert.False(t, alike(hidden{at: at}, hidden{at: at.Add(1)}))
	assert.False(t, alike(hidden{}, hidden{tags: map[string][]float64{}}))
	assert.False(t, alike(nil, []byte{}))
	assert.False(t, alike([]string{"a, b"}, []string{"a", "b"}))
	assert.False(t, alike(big.NewInt(1), big.NewInt(2)))
	assert.False(t, alike(complex(1, 2), complex(1, 3)))
	assert.False(t, alike[any](int32(1), int64(1)))
}

func TestWithin(t *testing.T) {
	near := sdktest.Within(1e-6)
	deep := func(x float64) hidden { return hidden{tags: map[string][]float64{"a": {1, x}}} }
	assert.True(t, alike(deep(1), deep(1+1e-7), near))
	assert.True(t, alike(1e12, 1e12+1, near))
	assert.True(t, alike(math.Inf(1), math.Inf(1), near))
	assert.False(t, alike(deep(1), deep(1+1e-7)))
	assert.False(t, alike(deep(1), deep(1+1e-5), near))
	assert.False(t, alike(math.Inf(1), 1, near))
	assert.False(t, alike(math.NaN(), 1, near))

	// The first got is near both wanted points, and must leave the second its only match.
	got, want := [][2]float64{{0, 0.1}, {0.01, 0}}, [][2]float64{{0, 0.05}, {0.01, 0.18}}
	assert.Empty(t, sdktest.Diff(got, want, sdktest.Within(0.1)))
	assert.NotEmpty(t, sdktest.Diff([]float64{1, 1}, []float64{1}, near))
}

func TestLongDiffsAreCut(t *testing.T) {
	var got []string
	for i := range 100 {
		got = append(got, fmt.Sprint(i, strings.Repeat("é", 10_000)))
	}
	diff := sdktest.Diff(got, nil)
	assert.Contains(t, diff, "and 80 more")
	assert.Less(t, len(diff), 10_000)
}
