package balance_test

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/balance"
)

type cell struct{ input, row, column int }

// bruteForce checks the five rules cell by cell. It shares no code with Validate.
func bruteForce(plan balance.Plan, inputs []balance.Input, cfg balance.Config) error {
	sides := map[int][]int{}
	for i, in := range inputs {
		if in.InterKeyCorrelated && !in.Broadcast {
			sides[in.Side] = append(sides[in.Side], i)
		}
	}
	n := len(plan.Tasks)
	if len(sides) > 0 && (n < cfg.MinParallelism || n > cfg.MaxParallelism) || len(sides) == 0 && n != cfg.Parallelism {
		return fmt.Errorf("rule 1: %d tasks", n)
	}
	readers, err := readersOf(plan, inputs)
	if err != nil {
		return err
	}
	columnOf := func(members []int, column int) (cells []cell) {
		for _, i := range members {
			for r := range inputs[i].Bytes {
				cells = append(cells, cell{i, r, column})
			}
		}
		return cells
	}

	width := 0
	for i, in := range inputs {
		together := []int{i}
		if in.InterKeyCorrelated && !in.Broadcast {
			together, width = sides[in.Side], len(in.Bytes[0])
		}
		for c := range in.Bytes[0] {
			for _, x := range columnOf([]int{i}, c) {
				if in.Broadcast && len(readers[x]) != n {
					return fmt.Errorf("rule 2: %v", x)
				}
				if !in.Broadcast && !in.InterKeyCorrelated && len(readers[x]) != 1 {
					return fmt.Errorf("rule 3: %v", x)
				}
				if !in.IntraKeyCorrelated {
					continue
				}
				for _, y := range columnOf(together, c) {
					if len(common(readers[x], readers[y])) != len(readers[x]) {
						return fmt.Errorf("rule 5: %v without %v", x, y)
					}
				}
			}
		}
	}

	everyTask := make([]int, n)
	for t := range everyTask {
		everyTask[t] = t
	}
	for c := range width {
		combinations := [][]int{everyTask} // the readers of each
		for _, members := range sides {
			var longer [][]int
			for _, tasks := range combinations {
				for _, x := range columnOf(members, c) {
					longer = append(longer, common(tasks, readers[x]))
				}
			}
			combinations = longer
		}
		for _, tasks := range combinations {
			if len(tasks) != 1 {
				return fmt.Errorf("rule 4: column %d: tasks %v", c, tasks)
			}
		}
	}
	return nil
}

// readersOf lists the tasks that read each cell, in ascending order.
func readersOf(plan balance.Plan, inputs []balance.Input) (map[cell][]int, error) {
	readers := map[cell][]int{}
	for t, task := range plan.Tasks {
		if len(task) != len(inputs) {
			return nil, errors.New("rule 1: input count")
		}
		for i, blocks := range task {
			for _, b := range blocks {
				rows, columns := b.Partitions, b.Subpartitions
				if rows.Lo < 0 || rows.Lo > rows.Hi || rows.Hi >= len(inputs[i].Bytes) ||
					columns.Lo < 0 || columns.Lo > columns.Hi || columns.Hi >= len(inputs[i].Bytes[0]) {
					return nil, fmt.Errorf("rule 1: block %v", b)
				}
				for r := rows.Lo; r <= rows.Hi; r++ {
					for c := columns.Lo; c <= columns.Hi; c++ {
						x := cell{i, r, c}
						if seen := readers[x]; len(seen) > 0 && seen[len(seen)-1] == t {
							return nil, fmt.Errorf("rule 1: task %d reads %v twice", t, x)
						}
						readers[x] = append(readers[x], t)
					}
				}
			}
		}
	}
	return readers, nil
}

// common intersects two ascending lists.
func common(a, b []int) (both []int) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		}
	}
	return both
}

func matrix(rows, columns int, size func(row, column int) int64) [][]int64 {
	m := make([][]int64, rows)
	for r := range m {
		m[r] = make([]int64, columns)
		for c := range m[r] {
			m[r][c] = size(r, c)
		}
	}
	return m
}

func joinSide(number int, intra bool, bytes [][]int64) balance.Input {
	return balance.Input{Bytes: bytes, Side: number, InterKeyCorrelated: true, IntraKeyCorrelated: intra}
}

func block(row0, row1, column0, column1 int) balance.Block {
	return balance.Block{Partitions: balance.Range{Lo: row0, Hi: row1}, Subpartitions: balance.Range{Lo: column0, Hi: column1}}
}

// fixed asks for exactly n tasks.
func fixed(n int) balance.Config {
	return balance.Config{SkewedFactor: 4, SkewedThreshold: 1, BytesPerTask: 16 << 20, Parallelism: n, MinParallelism: n, MaxParallelism: n}
}

func sum(loads []int64) (total float64) {
	for _, l := range loads {
		total += float64(l)
	}
	return total
}

var planners = map[string]func([]balance.Input, balance.Config) (balance.Plan, error){
	"Compute": balance.Compute,
	"Refine":  balance.Refine,
}
