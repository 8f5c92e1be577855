package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/sdk/sdktest"
)

var errBoom = errors.New("boom")

// fakeSink records its life cycle, and fails at one event.
type fakeSink struct {
	failAt string
	events []string
}

func (s *fakeSink) event(name string) error {
	if s.events = append(s.events, name); name == s.failAt {
		return errBoom
	}
	return nil
}

func (s *fakeSink) Begin(context.Context, string) error         { return s.event("begin") }
func (s *fakeSink) Commit(context.Context, string, []int) error { return s.event("commit") }
func (s *fakeSink) Abort(context.Context, string) error         { return s.event("abort") }
func (s *fakeSink) Write([]int) error                           { return s.event("write") }
func (s *fakeSink) Close() (int, error)                         { return 0, s.event("close") }
func (s *fakeSink) Discard()                                    { _ = s.event("discard") }

func (s *fakeSink) Open(context.Context, sdk.TaskInfo) (sdk.Writer[int, int], error) {
	return s, s.event("open")
}

func TestSinkLifeCycle(t *testing.T) {
	for failAt, want := range map[string]string{
		"":       "[begin open write close commit]",
		"begin":  "[begin]",
		"open":   "[begin open abort]",
		"write":  "[begin open write discard abort]",
		"close":  "[begin open write close abort]",
		"commit": "[begin open write close commit abort]",
	} {
		p, sink := sdk.NewPipeline(), &fakeSink{failAt: failAt}
		sdk.Write(sdk.Create(p, 1), sink).Parallelism(1)
		_, err := p.Run(t.Context(), direct.New())
		assert.Equal(t, failAt != "", errors.Is(err, errBoom), failAt)
		assert.Equal(t, want, fmt.Sprint(sink.events))
	}
}

// fakeSource has two splits, each of which gives one batch together with end.
type fakeSource struct {
	assigned [][]int
	end      error
}

func (s fakeSource) Splits(context.Context, int) ([]int, error)                       { return []int{0, 1}, nil }
func (s fakeSource) Assign([]int, int) [][]int                                        { return s.assigned }
func (s fakeSource) Open(context.Context, sdk.TaskInfo) (sdk.Reader[int, int], error) { return s, nil }
func (s fakeSource) OpenSplit(context.Context, int) (sdk.SplitReader[int], error)     { return s, nil }
func (s fakeSource) Next() ([]int, error)                                             { return []int{7}, s.end }
func (s fakeSource) Close() error                                                     { return nil }

func TestRowsThatComeWithEOFCount(t *testing.T) {
	sdktest.Equal(t, sdk.Read(sdk.NewPipeline(), fakeSource{end: io.EOF}), []int{7, 7})
}

func TestFaultsWhileRunning(t *testing.T) {
	using := func(f func(*sdk.Context), uses ...sdk.Use) func(ints) ints {
		return func(c ints) ints {
			return sdk.Do(c, func(ctx *sdk.Context, _ int, _ func(int)) error { f(ctx); return nil }, uses...)
		}
	}
	task := func(fn sdk.DoFn[int, int], err error) func(ints) ints {
		return func(c ints) ints {
			return sdk.DoTask(c, func(*sdk.Context) (sdk.DoFn[int, int], error) { return fn, err })
		}
	}
	reading := func(s fakeSource) func(ints) ints {
		return func(c ints) ints { return sdk.Read(c.Pipeline(), s).Parallelism(2) }
	}
	ignore := func(int, func(int)) error { return nil }
	for _, c := range []struct {
		says string
		step func(ints) ints
	}{
		{"side input that is not listed", func(c ints) ints { return using(func(ctx *sdk.Context) { sdk.AsList(c).Get(ctx) })(c) }},
		{"output that is not listed", using(func(ctx *sdk.Context) { sdk.Output[int]{}.Emit(ctx, 1) })},
		{"not made for its pipeline", using(func(ctx *sdk.Context) { sdk.NewCounter(sdk.NewPipeline(), "n").Add(ctx, 1) })},
		{"not made for its pipeline", using(func(ctx *sdk.Context) { sdk.Gauge{}.Set(ctx, 1) })},
		{"has 0 elements", func(c ints) ints { return sdk.Do(c, pass, sdk.AsSingle(sdk.Create[int](c.Pipeline()))) }},
		{"the key 1 twice", func(c ints) ints { return sdk.Do(c, pass, sdk.AsMap(sdk.AsKeys(sdk.Create(c.Pipeline(), 1, 1)))) }},
		{"partition 2, outside 0 to 1", func(c ints) ints { return c.PartitionBy(2, id) }},
		{"Process is nil", task(sdk.DoFn[int, int]{}, nil)},
		{"boom", task(sdk.DoFn[int, int]{}, errBoom)},
		{"boom", task(sdk.DoFn[int, int]{Process: ignore, Finish: func(func(int)) error { return errBoom }}, nil)},
		{"boom", task(sdk.DoFn[int, int]{Process: ignore, Teardown: func() error { return errBoom }}, nil)},
		{"panic: boom", task(sdk.DoFn[int, int]{Process: ignore, Teardown: func() error { panic(errBoom) }}, nil)},
		{"panic: boom", func(c ints) ints { return c.Sort(func(int, int) int { panic("boom") }) }},
		{"panic: boom", func(c ints) ints { return sdk.MapPartition(c, func(iter.Seq[int]) iter.Seq[int] { panic("boom") }) }},
		{"cut short: EOF", reading(fakeSource{end: fmt.Errorf("cut short: %w", io.EOF)})},
		{"to 1 tasks, not 2", reading(fakeSource{assigned: [][]int{{0, 1}}})},
		{"split 1 to 0 tasks", reading(fakeSource{assigned: [][]int{{0}, {}}})},
		{"split 0 to 2 tasks", reading(fakeSource{assigned: [][]int{{0}, {0, 1}}})},
		{"split 2, and has 2", reading(fakeSource{assigned: [][]int{{0}, {1, 2}}})},
	} {
		p := sdk.NewPipeline()
		c.step(sdk.Create(p, 1, 2)).Named("Culprit")
		_, err := p.Run(t.Context(), direct.New())
		assert.ErrorContains(t, err, c.says)
		assert.ErrorContains(t, err, `step "Culprit"`, c.says)
	}
}

func forever(yield func(int) bool) {
	for yield(0) {
	}
}

func TestEndlessStepsCanBeCancelled(t *testing.T) {
	for name, step := range map[string]func(c ints, cancel func()){
		"FlatMap": func(c ints, cancel func()) { sdk.FlatMap(c, func(int) iter.Seq[int] { cancel(); return forever }) },
		"MapPartition": func(c ints, cancel func()) {
			sdk.MapPartition(c, func(iter.Seq[int]) iter.Seq[int] { cancel(); return forever })
		},
		"Do": func(c ints, cancel func()) {
			sdk.Do(c, func(_ *sdk.Context, _ int, emit func(int)) error {
				for cancel(); ; {
					emit(0)
				}
			})
		},
		"FlatRekey": func(c ints, cancel func()) {
			sdk.FlatRekey(sdk.KeyBy(c, id), func(_, _ int, emit func(int, int)) {
				for cancel(); ; {
					emit(0, 0)
				}
			})
		},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		p := sdk.NewPipeline()
		step(sdk.Create(p, 1), func() { cancel(errBoom); runtime.Gosched() })
		_, err := p.Run(ctx, direct.New())
		assert.ErrorIs(t, err, errBoom, name)
	}
}

// operator starts the last step of a pipeline by hand, as a runner would.
func operator(t testing.TB, p *sdk.Pipeline, out graph.Receiver) graph.Operator {
	g, err := p.Graph()
	require.NoError(t, err)
	op := g.Nodes[len(g.Nodes)-1].Exec.Transform()
	require.NoError(t, op.Start(&graph.Task{Context: t.Context(), Stop: new(atomic.Bool), BatchRows: 100}, nil, []graph.Receiver{out}))
	return op
}

func TestMapPartitionUnwindsAfterAFailure(t *testing.T) {
	p, unwound := sdk.NewPipeline(), false
	sdk.MapPartition(sdk.Create(p, 1), func(in iter.Seq[int]) iter.Seq[int] {
		return func(yield func(int) bool) {
			defer func() { unwound = true }()
			yield(len(slices.Collect(in)))
		}
	})
	op := operator(t, p, func(graph.Batch) error { t.Error("a result of part of the input was passed on"); return nil })
	require.NoError(t, op.Process(graph.Batch{Values: &graph.Slice[int]{Rows: []int{1}}}))
	require.NoError(t, op.Close())
	assert.True(t, unwound)
}

func TestStepsAllocateNothingPerBatch(t *testing.T) {
	batch := graph.Batch{Values: &graph.Slice[int]{Rows: make([]int, 1000)}}
	for name, step := range map[string]func(ints){
		"Map":    func(c ints) { sdk.Map(c, id) },
		"Filter": func(c ints) { c.Filter(func(int) bool { return true }) },
		"KeyBy":  func(c ints) { sdk.KeyBy(c, id) },
		"Do":     func(c ints) { sdk.Do(c, pass) },
	} {
		p := sdk.NewPipeline()
		step(sdk.Create(p, 1))
		op := operator(t, p, func(graph.Batch) error { return nil })
		assert.Zero(t, testing.AllocsPerRun(10, func() { _ = op.Process(batch) }), name)
	}
}

func TestSpilledGroup(t *testing.T) {
	p := sdk.NewPipeline()
	sdk.GroupByKey(sdk.KeyBy(sdk.Create(p, 1), id))
	g, err := p.Graph()
	require.NoError(t, err)
	n, values := g.Nodes[2], g.Nodes[2].Outputs[0].Value.New()
	var fault error
	n.Exec.Group(values, 1, []graph.Grouped{{Len: 3, Stream: func(yield func(graph.Vector) bool) error {
		_ = yield(&graph.Slice[int]{Rows: []int{1, 2}}) && yield(&graph.Slice[int]{Rows: []int{3}})
		return fault
	}}})
	group := graph.Rows[sdk.Group[int]](values)[0]
	assert.Equal(t, 3, group.Len())
	for v := range group.All() {
		assert.Equal(t, 1, v)
		break
	}
	assert.Equal(t, []int{1, 2, 3}, group.Slice())

	column, err := n.Outputs[0].Value.Encode(values)
	require.NoError(t, err)
	require.NoError(t, n.Outputs[0].Value.Decode(values, column, 0, 1))
	assert.Equal(t, sdk.GroupOf(1, 2, 3), graph.Rows[sdk.Group[int]](values)[1])

	fault = errBoom
	assert.ErrorIs(t, n.Guard(func() error { group.Slice(); return nil }), errBoom)
	_, err = n.Outputs[0].Value.Encode(values)
	assert.ErrorIs(t, err, errBoom)
}

func TestResults(t *testing.T) {
	p, values := sdk.NewPipeline(), []int{1, 2}
	c, counter := sdk.Create(p, values...), sdk.NewCounter(p, "n")
	values[0] = 99
	two := sdk.Collect(sdk.Do(c, func(ctx *sdk.Context, v int, emit func(int)) error { counter.Add(ctx, 1); return pass(ctx, v, emit) }))
	var result *sdk.Result
	for range 2 {
		var err error
		result, err = p.Run(t.Context(), direct.New())
		require.NoError(t, err)
		all, err := two.Slice(result)
		require.NoError(t, err)
		assert.ElementsMatch(t, []int{1, 2}, all)
		assert.EqualValues(t, 2, counter.Value(result))
	}
	for _, err := range two.All(result) {
		require.NoError(t, err)
		break
	}
	_, err := two.One(result)
	assert.ErrorContains(t, err, "2 elements, not one")
	_, err = two.One(nil)
	assert.ErrorContains(t, err, "no result")
	for _, other := range []sdk.Collected[int]{{}, sdk.Collect(c), sdk.Collect(foreign())} {
		_, err = other.Slice(result)
		assert.ErrorContains(t, err, "not collected in this run")
	}
	assert.Zero(t, sdk.NewCounter(p, "later").Value(result))
	assert.Zero(t, counter.Value(nil))
	assert.True(t, math.IsNaN(sdk.Distribution{}.Value(result).Mean()))

	result = nil
	assert.Empty(t, result.Report().Stages)
	assert.Empty(t, result.Metrics())
	assert.Empty(t, result.Loops())
}

func TestWrongTypesDoNotCompile(t *testing.T) {
	tool, err := exec.LookPath("go")
	if err != nil {
		t.Skip("there is no go command")
	}
	out, err := exec.Command(tool, "build", "./testdata/mistyped").CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `mistyped.go:11:.*func\(int\) int.*does not match`, string(out), "strings into a function of int")
	assert.Regexp(t, `mistyped.go:12:.*does not match`, string(out), "a join of different keys")
	assert.Regexp(t, `mistyped.go:13:.*cannot convert`, string(out), "a conversion between collections")
	assert.NotContains(t, string(out), "mistyped.go:10:")
}
