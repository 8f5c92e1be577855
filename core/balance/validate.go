package balance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Validate returns an error that describes a fault in the plan, or in the
// arguments, or nil if the plan keeps these five rules. Empty cells count like
// any other.
//
//  1. The task count is within cfg's bounds if the inputs have a side, and is
//     cfg.Parallelism otherwise. Every task has a list for every input, blocks
//     lie inside their matrix, and no task reads a cell twice.
//  2. Every task reads all of every broadcast input.
//  3. Each cell of any other input that is not inter-key correlated is read by
//     exactly one task.
//  4. In each column, every combination of one cell from each side is read
//     together by exactly one task.
//  5. A task that reads any of a column of an intra-key correlated input reads
//     all of it, across the whole side.
func (p Plan) Validate(inputs []Input, cfg Config) error {
	pr, err := newProblem(inputs, cfg)
	if err != nil {
		return err
	}
	if err := p.check(pr); err != nil {
		return fmt.Errorf("balance: invalid plan: %w", err)
	}
	return nil
}

func (p Plan) check(pr *problem) error {
	if err := p.checkShape(pr); err != nil {
		return err
	}
	for i, in := range pr.inputs {
		if in.InterKeyCorrelated && !in.Broadcast {
			continue
		}
		v := p.newView(pr.inputs, []int{i}, in.IntraKeyCorrelated)
		var err error
		if in.Broadcast {
			err = v.checkBroadcast(len(p.Tasks))
		} else {
			err = checkViews([]view{v})
		}
		if err != nil {
			return err
		}
	}
	if len(pr.sides) == 0 {
		return nil
	}
	views := make([]view, len(pr.sides))
	for g, s := range pr.sides {
		views[g] = p.newView(pr.inputs, s.members, s.intra)
	}
	return checkViews(views)
}

func (p Plan) checkShape(pr *problem) error {
	least, most := max(pr.cfg.MinParallelism, 1), pr.cfg.MaxParallelism
	if len(pr.sides) == 0 {
		least, most = pr.cfg.Parallelism, pr.cfg.Parallelism
	}
	if n := len(p.Tasks); n < least || n > most {
		return fmt.Errorf("%d tasks, outside %d..%d", n, least, most)
	}
	inside := func(r, outer Range) bool { return outer.Lo <= r.Lo && r.Lo <= r.Hi && r.Hi <= outer.Hi }
	for t, task := range p.Tasks {
		if len(task) != len(pr.inputs) {
			return fmt.Errorf("task %d lists %d inputs, not %d", t, len(task), len(pr.inputs))
		}
		for i, blocks := range task {
			all := pr.inputs[i].whole()
			for _, b := range blocks {
				if !inside(b.Partitions, all.Partitions) || !inside(b.Subpartitions, all.Subpartitions) {
					return fmt.Errorf("task %d: block %v is empty or outside input %d", t, b, i)
				}
			}
		}
	}
	return nil
}

// view tells who reads what of some inputs, stacked into one tall matrix.
type view struct {
	members []int
	starts  []int // each member's first row, then the row count
	intra   bool
	columns [][]read // by task, then by row
}

type read struct {
	task int
	rows Range
}

func (p Plan) newView(inputs []Input, members []int, intra bool) view {
	v := view{members, []int{0}, intra, make([][]read, len(inputs[members[0]].Bytes[0]))}
	for m, i := range members {
		top := v.starts[m]
		v.starts = append(v.starts, top+len(inputs[i].Bytes))
		for t, task := range p.Tasks {
			for _, b := range task[i] {
				for c := b.Subpartitions.Lo; c <= b.Subpartitions.Hi; c++ {
					v.columns[c] = append(v.columns[c], read{t, Range{top + b.Partitions.Lo, top + b.Partitions.Hi}})
				}
			}
		}
	}
	for _, reads := range v.columns {
		slices.SortFunc(reads, func(a, b read) int { return cmp.Or(a.task-b.task, a.rows.Lo-b.rows.Lo) })
	}
	return v
}

func (v view) rows() int { return v.starts[len(v.members)] }

// name says which input and partition a row of the view is.
func (v view) name(row int) string {
	m, _ := slices.BinarySearch(v.starts, row+1)
	return fmt.Sprintf("partition %d of input %d", row-v.starts[m-1], v.members[m-1])
}

// checkReads checks that no task reads a cell of the column twice nor, if entire
// is set, only a part of the column. It returns the tasks that read any of it.
func (v view) checkReads(column int, entire bool) ([]int, error) {
	var tasks []int
	for reads := v.columns[column]; len(reads) > 0; {
		task, next, missed := reads[0].task, 0, -1
		for ; len(reads) > 0 && reads[0].task == task; reads = reads[1:] {
			r := reads[0].rows
			if r.Lo < next {
				return nil, fmt.Errorf("subpartition %d: task %d reads %s twice", column, task, v.name(r.Lo))
			}
			if r.Lo > next {
				missed = next
			}
			next = r.Hi + 1
		}
		if next < v.rows() {
			missed = next
		}
		if entire && missed >= 0 {
			return nil, fmt.Errorf("subpartition %d: task %d must read all of it, but misses %s", column, task, v.name(missed))
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

func (v view) checkBroadcast(n int) error {
	for c := range v.columns {
		tasks, err := v.checkReads(c, true)
		if err != nil {
			return err
		}
		for t := range n {
			if t >= len(tasks) || tasks[t] != t {
				return fmt.Errorf("subpartition %d: task %d misses broadcast input %d", c, t, v.members[0])
			}
		}
	}
	return nil
}

// checkViews checks that each combination of one cell from each view's column
// is read by exactly one task.
func checkViews(views []view) error {
	for c := range views[0].columns {
		var tasks []int
		for _, v := range views {
			var err error
			if tasks, err = v.checkReads(c, v.intra); err != nil {
				return err
			}
		}
		if err := checkCover(views, c, tasks); err != nil {
			return fmt.Errorf("subpartition %d: %w", c, err)
		}
	}
	return nil
}

// checkCover is checkViews for one column and some of the tasks. It sweeps down
// the first view; wherever the set of readers changes, those readers must cover
// the other views exactly once.
func checkCover(views []view, column int, tasks []int) error {
	if len(views) == 0 {
		switch len(tasks) {
		case 0:
			return errors.New("is read by no task")
		case 1:
			return nil
		}
		return fmt.Errorf("is read by both task %d and task %d", tasks[0], tasks[1])
	}

	v := views[0]
	all := v.columns[column]
	var waiting, active []read
	for _, t := range tasks {
		at, _ := slices.BinarySearchFunc(all, t, func(r read, t int) int { return r.task - t })
		for ; at < len(all) && all[at].task == t; at++ {
			waiting = append(waiting, all[at])
		}
	}
	slices.SortStableFunc(waiting, func(a, b read) int { return a.rows.Lo - b.rows.Lo })

	var readers []int
	for row := 0; row < v.rows(); {
		active = slices.DeleteFunc(active, func(r read) bool { return r.rows.Hi < row })
		for ; len(waiting) > 0 && waiting[0].rows.Lo == row; waiting = waiting[1:] {
			active = append(active, waiting[0])
		}
		next := v.rows()
		if len(waiting) > 0 {
			next = waiting[0].rows.Lo
		}
		readers = readers[:0]
		for _, r := range active {
			readers = append(readers, r.task)
			next = min(next, r.rows.Hi+1)
		}
		if err := checkCover(views[1:], column, readers); err != nil {
			if len(views) > 1 {
				return fmt.Errorf("%s with %w", v.name(row), err)
			}
			return fmt.Errorf("%s %w", v.name(row), err)
		}
		row = next
	}
	return nil
}
