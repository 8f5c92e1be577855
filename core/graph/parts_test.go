package graph_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/sdk"
)

var errBoom = errors.New("boom")

func TestGuard(t *testing.T) {
	outer, inner := &graph.Node{Name: "Outer"}, &graph.Node{Scope: []string{"A"}, Name: "Inner", Site: "main.go:3"}
	assert.NoError(t, outer.Guard(func() error { return nil }))
	assert.EqualError(t, outer.Guard(func() error { return errBoom }), `step "Outer": boom`)
	assert.EqualError(t, outer.Guard(func() error { panic(graph.Abort{Err: inner.Blame(errBoom)}) }), `step "A/Inner" (main.go:3): boom`)

	err := outer.Guard(func() error { panic(errBoom) })
	assert.ErrorIs(t, err, errBoom)
	assert.ErrorAs(t, err, new(*graph.PanicError))
	assert.ErrorContains(t, err, "parts_test.go", "the stack")

	assert.NoError(t, graph.Final(nil))
	assert.False(t, graph.IsFinal(err))
	err = outer.Blame(fmt.Errorf("wrapped: %w", graph.Final(errBoom)))
	assert.True(t, graph.IsFinal(err))
	assert.ErrorIs(t, err, errBoom)
}

func TestSplittable(t *testing.T) {
	for kind, want := range map[graph.JoinKind][2]bool{
		graph.InnerJoin: {true, true}, graph.CrossJoin: {true, true}, graph.FullJoin: {}, graph.RightJoin: {false, true},
		graph.LeftJoin: {true}, graph.SemiJoin: {true}, graph.AntiJoin: {true},
	} {
		assert.Equal(t, want, [2]bool{kind.Splittable(0), kind.Splittable(1)}, kind)
	}
}

func TestLoopEnd(t *testing.T) {
	l := &graph.Loop{Criterion: new(graph.Port), MaxRounds: 3}
	assert.Equal(t, graph.NoFeedback, l.End(3, 0, 0))
	assert.Equal(t, graph.CriterionEmpty, l.End(3, 1, 0))
	assert.Equal(t, graph.CapReached, l.End(3, 1, 1))
	assert.Empty(t, l.End(2, 1, 1))
	assert.Empty(t, new(graph.Loop).End(1, 1, 0))
}

func TestMergeMetrics(t *testing.T) {
	total := make([]graph.MetricValue, 1)
	for _, v := range []graph.MetricValue{{}, {Count: 1, Sum: 5, Min: 5, Max: 5}, {Last: 1, At: 9}, {Count: 2, Sum: 10, Min: 3, Max: 7}, {Last: 2, At: 8}} {
		graph.MergeMetrics(total, []graph.MetricValue{v})
	}
	assert.Equal(t, graph.MetricValue{Count: 3, Sum: 15, Min: 3, Max: 7, Last: 1, At: 9}, total[0])
}

func TestVectors(t *testing.T) {
	src, dst := &graph.Slice[string]{Rows: []string{"a", "b", "c"}}, new(graph.Slice[string])
	dst.Append(src, 1, 3)
	dst.Gather(src, []int32{0, 0})
	dst.Append(dst, 0, 1)
	assert.Equal(t, []string{"b", "c", "a", "a", "b"}, dst.Rows)

	dst.View(src, 0, 1)
	dst.Append(src, 2, 3)
	assert.Equal(t, []string{"a", "b", "c"}, src.Rows, "growing a view leaves its source alone")
	dst.Alias(src.Addr(), 2)
	assert.Equal(t, []string{"a", "b"}, dst.Rows)
}

func TestSchemaRoundTrip(t *testing.T) {
	key, err := graph.TypeOf[string]()
	require.NoError(t, err)
	value, err := graph.TypeOf[*visit]()
	require.NoError(t, err)
	s := graph.Schema{Key: key, Value: value}
	in := graph.Batch{Keys: &graph.Slice[string]{Rows: []string{"", "k"}}, Values: &graph.Slice[*visit]{Rows: []*visit{nil, {Tags: []string{}}}}}
	rec, err := s.Encode(in)
	require.NoError(t, err)
	out := s.New()
	require.NoError(t, s.Decode(out, rec))
	assert.Equal(t, in, out)
	assert.Positive(t, s.Size(in))

	unkeyed, swapped := graph.Schema{Value: value}, graph.Schema{Key: value, Value: key}
	assert.False(t, s.Equal(unkeyed))
	assert.ErrorContains(t, unkeyed.Decode(unkeyed.New(), rec), "2 columns")
	assert.Error(t, swapped.Decode(swapped.New(), rec))
}

// loggingSink writes its life cycle to a shared log, and fails at one line of it.
type loggingSink struct {
	sdk.Sink[int, int]
	name, failAt string
	log          *[]string
}

func (s loggingSink) event(ctx context.Context, what string) error {
	if *s.log = append(*s.log, what+" "+s.name); what+" "+s.name == s.failAt {
		return errBoom
	}
	return ctx.Err()
}

func (s loggingSink) Begin(ctx context.Context, _ string) error { return s.event(ctx, "begin") }
func (s loggingSink) Abort(ctx context.Context, _ string) error { return s.event(ctx, "abort") }
func (s loggingSink) Commit(ctx context.Context, _ string, _ []int) error {
	return s.event(ctx, "commit")
}

func TestSession(t *testing.T) {
	for failAt, want := range map[string]string{
		"":         "[begin a begin b commit a commit b]",
		"begin a":  "[begin a begin b abort b]",
		"commit b": "[begin a begin b commit a commit b abort b]",
		"cancel":   "[begin a begin b abort a abort b]",
	} {
		var log []string
		p := sdk.NewPipeline()
		for _, name := range []string{"a", "b"} {
			sdk.Write(sdk.Create(p, 1), loggingSink{name: name, failAt: failAt, log: &log})
		}
		g, err := p.Graph()
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		s, err := graph.Begin(ctx, g, 1)
		if failAt == "cancel" {
			cancel()
		}
		if err == nil {
			err = s.Commit(ctx, nil)
			assert.NoError(t, s.Abort(ctx))
		}
		cancel()
		assert.Equal(t, failAt != "", err != nil, failAt)
		assert.Equal(t, want, fmt.Sprint(log))
	}
}

func TestReport(t *testing.T) {
	r := &graph.Report{Stages: []graph.StageReport{{
		ID: 1, Steps: []string{"Join\nstage 9"}, Parallelism: 2, Retries: 1,
		Edges: []graph.EdgeReport{{
			From: "A", To: "B", Declared: partitioning.ForwardForConsecutiveHash, Partitioner: partitioning.Hash,
			ResultType: partitioning.PipelinedApproximate, LostRows: 4,
		}},
		Tasks: []graph.TaskReport{{Rows: 3, Duration: time.Millisecond}},
	}}}
	for _, want := range []string{
		`stage 1, parallelism 2: ["Join\nstage 9"]`, "task 0: 3 rows", "retried 1",
		`"A" -> "B": forward-for-consecutive-hash => hash, PIPELINED_APPROXIMATE; LOST 4 rows`,
	} {
		assert.Contains(t, r.String(), want)
	}
	data, err := json.Marshal(r)
	require.NoError(t, err)
	back := new(graph.Report)
	require.NoError(t, json.Unmarshal(data, back))
	assert.Equal(t, r, back)
}
