package balance_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/core/balance"
)

// flinkCase is a problem and the answer that Flink 2.1.0 gave.
type flinkCase struct {
	name   string
	inputs []balance.Input
	cfg    balance.Config
	plan   balance.Plan
	failed bool
}

func flinkCases(t *testing.T) []flinkCase {
	f, err := os.Open("../../../shared/balancer/flink-cases.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("Flink's recorded answers are not present: ", err)
	}
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()

	var cases []flinkCase
	for dec := json.NewDecoder(f); dec.More(); {
		var raw struct {
			Name        string
			Factor      float64 `json:"skewed_factor"`
			Threshold   int64   `json:"skewed_threshold"`
			Volume      int64   `json:"data_volume_per_task"`
			Parallelism int
			Min         int `json:"min_parallelism"`
			Max         int `json:"max_parallelism"`
			Inputs      []struct {
				Bytes              [][]int64
				Side               int `json:"type_number"`
				Broadcast          bool
				InterKeyCorrelated bool `json:"inter_key_correlated"`
				IntraKeyCorrelated bool `json:"intra_key_correlated"`
			}
			Flink struct {
				Error string
				Tasks [][][]struct{ Partitions, Subpartitions [2]int }
			}
		}
		require.NoError(t, dec.Decode(&raw))
		c := flinkCase{name: raw.Name, failed: raw.Flink.Error != "", cfg: balance.Config{
			SkewedFactor: raw.Factor, SkewedThreshold: raw.Threshold, BytesPerTask: raw.Volume,
			Parallelism: raw.Parallelism, MinParallelism: raw.Min, MaxParallelism: raw.Max,
		}}
		for _, in := range raw.Inputs {
			c.inputs = append(c.inputs, balance.Input(in))
		}
		for _, task := range raw.Flink.Tasks {
			lists := make([][]balance.Block, len(task))
			for i, blocks := range task {
				for _, b := range blocks {
					lists[i] = append(lists[i], block(b.Partitions[0], b.Partitions[1], b.Subpartitions[0], b.Subpartitions[1]))
				}
			}
			c.plan.Tasks = append(c.plan.Tasks, lists)
		}
		cases = append(cases, c)
	}
	require.Len(t, cases, 300)
	return cases
}

func TestComputeEqualsFlink(t *testing.T) {
	var invalid []string
	for _, c := range flinkCases(t) {
		plan, err := balance.Compute(c.inputs, c.cfg)
		if c.failed {
			assert.Error(t, err, c.name)
			continue
		}
		require.NoError(t, err, c.name)
		assert.NoError(t, bruteForce(plan, c.inputs, c.cfg), c.name)
		if bruteForce(c.plan, c.inputs, c.cfg) != nil {
			invalid = append(invalid, c.name[:3])
			assert.Error(t, c.plan.Validate(c.inputs, c.cfg), c.name)
			continue
		}
		assert.Equal(t, c.plan, plan, c.name)
		assert.NoError(t, plan.Validate(c.inputs, c.cfg), c.name)
	}
	assert.Equal(t, []string{"004", "081", "120", "233", "251", "261", "266", "267", "268", "297"}, invalid)
}

func TestRefineBeatsFlink(t *testing.T) {
	var logLargest, logRead, n float64
	for _, c := range flinkCases(t) {
		plan, err := balance.Refine(c.inputs, c.cfg)
		if c.failed {
			assert.Error(t, err, c.name)
			continue
		}
		require.NoError(t, err, c.name)
		assert.NoError(t, bruteForce(plan, c.inputs, c.cfg), c.name)
		assert.NoError(t, plan.Validate(c.inputs, c.cfg), c.name)

		ours, theirs := plan.Loads(c.inputs), c.plan.Loads(c.inputs)
		// No valid plan has fewer tasks than the minimum.
		if len(theirs) >= c.cfg.MinParallelism {
			assert.Len(t, ours, len(theirs), c.name)
		}
		// Nor can one be as small as a plan that cuts what must stay whole.
		if fault := bruteForce(c.plan, c.inputs, c.cfg); fault == nil || fault.Error()[:6] != "rule 5" {
			assert.LessOrEqual(t, slices.Max(ours), slices.Max(theirs), c.name)
		}
		logLargest += math.Log(float64(max(slices.Max(ours), 1)) / float64(max(slices.Max(theirs), 1)))
		logRead += math.Log(max(sum(ours), 1) / max(sum(theirs), 1))
		n++
	}
	largest, read := math.Exp(logLargest/n), math.Exp(logRead/n)
	t.Logf("geometric means over %v cases, against Flink: largest task %.4f, bytes read %.4f", n, largest, read)
	assert.LessOrEqual(t, largest, 0.88)
	assert.LessOrEqual(t, read, 1.06)
}
