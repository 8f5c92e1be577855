package adaptive_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/core/partitioning"
	"github.com/millrace/millrace/iteration"
	"github.com/millrace/millrace/runner/adaptive"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms"
)

var update = flag.Bool("update", false, "rewrite the golden plans")

// twice aggregates by one key twice, the second time with that many tasks.
func twice(p *sdk.Pipeline, tasks int) {
	first := modulo(numbers(p, 4000), 1000).Reduce(add).Named("First").Parallelism(3)
	second := sdk.MapValues(first, func(v int64) int64 { return -v }).Reduce(add).Named("Second")
	if tasks > 0 {
		second.Parallelism(tasks)
	}
}

func TestGoldenPlans(t *testing.T) {
	for name, build := range map[string]func(*sdk.Pipeline){
		"consecutive-hash-in-a-chain":     func(p *sdk.Pipeline) { twice(p, 0) },
		"consecutive-hash-between-chains": func(p *sdk.Pipeline) { twice(p, 5) },
		"count-after-join": func(p *sdk.Pipeline) {
			k := modulo(numbers(p, 10), 3)
			transforms.CountPerKey(sdk.Join(k, k))
		},
		"side-input-of-itself": func(p *sdk.Pipeline) {
			c := numbers(p, 10).ResultType(partitioning.Pipelined)
			sdk.MapWith(c, sdk.AsSingle(transforms.Sum(c)), add)
		},
		"loop": func(p *sdk.Pipeline) {
			data := numbers(p, 10)
			iteration.Repeat(modulo(data, 3), 5, func(b *iteration.Body, k pairs) pairs {
				return sdk.SemiJoin(k, modulo(iteration.Replay(b, data), 2).Named("Invariant"))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := sdk.NewPipeline()
			build(p)
			g, err := p.Graph()
			require.NoError(t, err)
			plan, err := adaptive.New().Explain(g)
			require.NoError(t, err)
			text := regexp.MustCompile(` \(\w+\.go:\d+\)`).ReplaceAllString(plan.String(), "")
			file := filepath.Join("testdata", name+".plan")
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
			}
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.Equal(t, string(want), text)
		})
	}
}

func TestConsecutiveHashCounters(t *testing.T) {
	p := sdk.NewPipeline()
	twice(p, 0)
	chained := stageOf(t, run(t, p).Report(), "Second")
	assert.Len(t, chained.Tasks, 3)
	assert.Equal(t, graph.EdgeReport{
		From: "MapValues", To: "Second", Declared: partitioning.ForwardForConsecutiveHash, Partitioner: partitioning.Forward, SavedBytes: 16_000,
	}, chained.Edges[1])

	p = sdk.NewPipeline()
	twice(p, 5)
	report := run(t, p).Report()
	assert.Len(t, stageOf(t, report, "First").Tasks, 3)
	second := stageOf(t, report, "Second")
	assert.Len(t, second.Tasks, 5)
	assert.Equal(t, partitioning.Hash, second.Edges[0].Partitioner)
	assert.EqualValues(t, 1000, second.Edges[0].Rows)

	data, err := json.Marshal(report)
	require.NoError(t, err)
	var back graph.Report
	require.NoError(t, json.Unmarshal(data, &back))
	assert.Equal(t, report.String(), back.String())
}

func TestTaskCountFollowsMeasuredBytes(t *testing.T) {
	for rows, tasks := range map[int64]int{1: 1, 100: 2, 1000: 10} {
		p := sdk.NewPipeline()
		sdk.GroupByKey(modulo(numbers(p, rows), rows))
		stage := stageOf(t, run(t, p, adaptive.Parallelism(2), adaptive.BytesPerTask(2000)).Report(), "GroupByKey")
		assert.Len(t, stage.Tasks, tasks)
	}
}

func TestTasksThatWaitRunBeyondTheCores(t *testing.T) {
	tasks := int64(runtime.GOMAXPROCS(0) + 5)
	var waiting atomic.Int64
	all := make(chan struct{})
	p := sdk.NewPipeline()
	// Each element is a split of its own, and holds up its task until all have one.
	got := sdk.Collect(tap(numbers(p, tasks), func(*sdk.Context, int64) error {
		if waiting.Add(1) == tasks {
			close(all)
		}
		select {
		case <-all:
			return nil
		case <-time.After(time.Minute):
			return fmt.Errorf("only %d of %d tasks started", waiting.Load(), tasks)
		}
	}))
	result := run(t, p, adaptive.Parallelism(int(tasks)), adaptive.Memory(tasks<<26))
	assert.Len(t, result.Report().Stages, 1)
	assert.Equal(t, upTo(tasks), sorted(t, got, result))
}

func TestPrecombiningShrinksTheExchange(t *testing.T) {
	for keys, most := range map[int64]int64{100: 100, 400_000: 400_000} {
		p := sdk.NewPipeline()
		transforms.CountPerKey(modulo(numbers(p, 400_000), keys))
		edge := stageOf(t, run(t, p, adaptive.Parallelism(1)).Report(), "CountPerKey").Edges[0]
		assert.Equal(t, most, edge.Rows)
	}
}

func TestNarrowSourcesRunSideBySide(t *testing.T) {
	for _, failure := range []error{nil, errors.New("one failed")} {
		p := sdk.NewPipeline()
		var started sync.WaitGroup
		started.Add(3)
		var sources []ints
		for i := range 3 {
			sources = append(sources, tap(numbers(p, 1), func(ctx *sdk.Context, _ int64) error {
				started.Done()
				if started.Wait(); i > 0 && failure != nil {
					<-ctx.Done()
					return ctx.Err()
				}
				return failure
			}))
		}
		got := sdk.Collect(sources[0].Flatten(sources[1:]...))
		result, err := p.Run(t.Context(), adaptive.New(adaptive.Parallelism(3)))
		if require.ErrorIs(t, err, failure); failure == nil {
			assert.Equal(t, []int64{0, 0, 0}, sorted(t, got, result))
		}
	}
}
