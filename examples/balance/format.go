package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/core/balance"
)

type problem struct {
	Name            string  `json:"name"`
	SkewedFactor    float64 `json:"skewed_factor"`
	SkewedThreshold int64   `json:"skewed_threshold"`
	BytesPerTask    int64   `json:"data_volume_per_task"`
	Parallelism     int     `json:"parallelism"`
	MinParallelism  int     `json:"min_parallelism"`
	MaxParallelism  int     `json:"max_parallelism"`
	Inputs          []struct {
		Bytes     [][]size `json:"bytes"`
		Side      int      `json:"type_number"`
		Broadcast bool     `json:"broadcast"`
		Inter     bool     `json:"inter_key_correlated"`
		Intra     bool     `json:"intra_key_correlated"`
	} `json:"inputs"`
}

// size refuses null, which encoding/json would read into an int64 as 0.
type size int64

func (s *size) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("size %.40s is not a 64-bit integer", text)
	}
	*s = size(n)
	return nil
}

// parseCase reads one case. Settings that it leaves out take Flink's defaults.
func parseCase(line []byte) (problem, error) {
	c := problem{
		SkewedFactor: 4, SkewedThreshold: 256 << 20, BytesPerTask: 16 << 20,
		Parallelism: 1, MinParallelism: 1, MaxParallelism: 128,
	}
	if err := json.Unmarshal(line, &c); err != nil {
		return c, fmt.Errorf("not a case: %w", err)
	}
	if c.Inputs == nil {
		return c, errors.New(`not a case: "inputs" is missing`)
	}
	return c, nil
}

func (c problem) arguments() ([]balance.Input, balance.Config) {
	inputs := make([]balance.Input, len(c.Inputs))
	for i, in := range c.Inputs {
		matrix := make([][]int64, len(in.Bytes))
		for r, row := range in.Bytes {
			matrix[r] = make([]int64, len(row))
			for s, cell := range row {
				matrix[r][s] = int64(cell)
			}
		}
		inputs[i] = balance.Input{
			Bytes: matrix, Side: in.Side, Broadcast: in.Broadcast,
			InterKeyCorrelated: in.Inter, IntraKeyCorrelated: in.Intra,
		}
	}
	return inputs, balance.Config{
		SkewedFactor: c.SkewedFactor, SkewedThreshold: c.SkewedThreshold, BytesPerTask: c.BytesPerTask,
		Parallelism: c.Parallelism, MinParallelism: c.MinParallelism, MaxParallelism: c.MaxParallelism,
	}
}

type answer struct {
	Name  string      `json:"name"`
	Tasks [][][]block `json:"tasks,omitempty"`
	Error string      `json:"error,omitempty"`
}

type block struct {
	Partitions    [2]int `json:"partitions"`
	Subpartitions [2]int `json:"subpartitions"`
}

func tasksOf(plan balance.Plan) [][][]block {
	tasks := make([][][]block, len(plan.Tasks))
	for t, task := range plan.Tasks {
		tasks[t] = make([][]block, len(task))
		for i, blocks := range task {
			tasks[t][i] = make([]block, len(blocks))
			for k, b := range blocks {
				tasks[t][i][k] = block{[2]int{b.Partitions.Lo, b.Partitions.Hi}, [2]int{b.Subpartitions.Lo, b.Subpartitions.Hi}}
			}
		}
	}
	return tasks
}
