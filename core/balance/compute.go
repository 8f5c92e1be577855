package balance

import (
	"fmt"
	"math"
	"slices"
)

// maxSlices leaves room to double a step without overflow.
const maxSlices = 1 << 61

// Compute returns the plan that Flink 2.1's all-to-all balancer makes, and fails
// where that does. It also fails on a ragged or empty matrix, a negative size,
// sizes whose sum overflows, and bounds that no task count meets.
//
// Flink's plan is sometimes invalid, and Compute then returns a valid one:
//   - If two tasks would both join the same pair of cells, the same number of
//     tasks is packed afresh, as by [Refine].
//   - If Flink would use fewer than cfg.MinParallelism tasks, or cut a column of
//     an intra-key correlated input, the spare tasks read none of that input.
//
// Like Flink, it fails when the inputs have too few parts for the tasks. That
// cannot happen if every input but a broadcast has as many subpartitions as
// cfg.MaxParallelism and cfg.Parallelism.
func Compute(inputs []Input, cfg Config) (Plan, error) {
	p, err := newProblem(inputs, cfg)
	if err != nil {
		return Plan{}, err
	}
	d, err := p.draft()
	if err != nil {
		return Plan{}, err
	}
	if !d.valid {
		return d.repair(), nil
	}
	return d.plan(), nil
}

// draft is the assignment that Flink makes.
type draft struct {
	builder
	loads []int64 // not counting broadcast inputs
	valid bool    // if not, some cells are joined twice and only the loads are complete
}

func (p *problem) newDraft(tasks int) draft {
	return draft{p.newBuilder(tasks), make([]int64, tasks), true}
}

func (p *problem) draft() (draft, error) {
	d, err := p.planSides()
	if err != nil {
		return draft{}, err
	}
	for _, l := range p.loose {
		if err := d.planLoose(l); err != nil {
			return draft{}, err
		}
	}
	return d, nil
}

// repair replaces an invalid draft, if it can without a larger largest task.
func (d *draft) repair() Plan {
	// Any packing is cheaper than one that reads infinitely much.
	plan, ok := d.repack(d.tasks, outcome{slices.Max(d.loads), math.Inf(1)})
	if !ok {
		plan, _ = d.repack(d.tasks, outcome{math.MaxInt64, math.Inf(1)}) // everything fits this limit
	}
	return plan
}

// planSides picks the task count and assigns the sides.
func (p *problem) planSides() (draft, error) {
	cfg := p.cfg
	if len(p.sides) == 0 {
		return p.newDraft(cfg.Parallelism), nil
	}
	volume := share(cfg.BytesPerTask, p.interBytes, p.total)
	q, err := p.slice(volume)
	if err != nil {
		return draft{}, err
	}

	var runs []run
	switch {
	case q.length >= int64(cfg.MinParallelism):
		runs = q.search(volume, cfg.MinParallelism, min(cfg.MaxParallelism, maxTasks))
	case 1 <= cfg.Parallelism && cfg.Parallelism <= p.columns.units():
		// Flink falls back on cfg.Parallelism, which here is below the minimum.
		runs = even(nil, q.length, q.length)
	default:
		return draft{}, fmt.Errorf("balance: %d subpartitions divide into only %d parts, too few for the minimum parallelism %d",
			p.columns.units(), q.length, cfg.MinParallelism)
	}

	d := p.newDraft(max(len(runs), cfg.MinParallelism))
	for task, r := range runs {
		from, to := q.locate(r.lo), q.locate(r.hi)
		d.loads[task] = q.bytes(from, to)
		d.valid = d.valid && d.addRun(task, from, to)
	}
	return d, nil
}

// slice cuts the hot columns of the sides that allow it.
func (p *problem) slice(volume int64) (sequence, error) {
	type limits struct{ hot, target int64 }
	limit := make([]limits, len(p.sides))
	for g, s := range p.sides {
		limit[g].hot = math.MaxInt64
		if !s.intra && !s.uneven {
			limit[g].hot, limit[g].target = p.skew(s.columns, volume)
		}
	}

	q := sequence{units: p.columns}
	for column := range p.columns.units() {
		isHot := func(g int) bool { return p.sides[g].columns.unit(column) > limit[g].hot }
		anyHot := false
		for g := range p.sides {
			anyHot = anyHot || isHot(g)
		}
		if !anyHot {
			q.length++
			continue
		}

		c := cutColumn{column: column, first: q.length, count: 1, sides: make([]pieces, len(p.sides))}
		for g := len(p.sides) - 1; g >= 0; g-- {
			s, ps := &p.sides[g], &c.sides[g]
			if isHot(g) {
				*ps = cutRows(p.rowSums(s, column), limit[g].target)
			} else {
				*ps = pieces{starts: []int{0, s.rows}, bytes: sums{0, s.columns.unit(column)}}
			}
			n := int64(ps.bytes.units())
			if c.count > (maxSlices-q.length)/n {
				return sequence{}, fmt.Errorf("balance: subpartition %d: over 2^61 combinations of pieces; raise the bytes per task", column)
			}
			ps.stride = c.count
			c.count *= n
		}
		q.cuts = append(q.cuts, c)
		q.length += c.count
	}
	return q, nil
}

// skew returns the size above which a side's column is hot, and the size that
// the pieces of a hot column stay below.
func (p *problem) skew(columns sums, volume int64) (hot, target int64) {
	var small [32]int64
	sorted := slices.Grow(small[:0], columns.units())
	for c := range columns.units() {
		sorted = append(sorted, columns.unit(c))
	}
	slices.Sort(sorted)
	median := sorted[len(sorted)/2]
	if len(sorted)%2 == 0 {
		median = (median + sorted[len(sorted)/2-1]) / 2
	}
	hot = trunc(max(float64(max(median, 1))*p.cfg.SkewedFactor, float64(p.cfg.SkewedThreshold)))

	var sum, count int64
	for _, bytes := range sorted {
		if bytes <= hot {
			sum += bytes
			count++
		}
	}
	return hot, max(volume, sum/max(count, 1))
}

// cutRows makes pieces that are single rows or strictly lighter than target.
func cutRows(rows sums, target int64) pieces {
	starts := make([]int, 1, len(rows))
	for r := 1; r < rows.units(); r++ {
		if rows.over(Range{starts[len(starts)-1], r}) >= target {
			starts = append(starts, r)
		}
	}
	starts = append(starts, rows.units())
	bytes := make(sums, len(starts))
	for k, r := range starts {
		bytes[k] = rows[r]
	}
	return pieces{starts: starts, bytes: bytes}
}

// addRun gives a task the slices between two positions, both included. It
// reports false if the task would then also join another task's slices.
func (b *builder) addRun(task int, from, to position) bool {
	if from.cut != nil && from.cut == to.cut {
		return b.addSlices(task, from.cut, run{from.offset, to.offset})
	}
	if from.cut != nil {
		if !b.addSlices(task, from.cut, run{from.offset, from.cut.count - 1}) {
			return false
		}
		from.unit++
	}
	if to.cut != nil {
		if !b.addSlices(task, to.cut, run{0, to.offset}) {
			return false
		}
		to.unit--
	}
	b.addColumns(task, Range{from.unit, to.unit})
	return true
}

// addSlices is addRun within one cut column. A task joins every combination of
// the pieces it reads, so the run must hold all of those combinations.
func (b *builder) addSlices(task int, c *cutColumn, r run) bool {
	combinations := int64(1)
	for g := range c.sides {
		_, count := c.sides[g].touched(r)
		combinations *= int64(count)
	}
	if combinations != r.hi-r.lo+1 {
		return false
	}
	for g := range c.sides {
		ps := &c.sides[g]
		first, count := ps.touched(r) // a run that wraps round has failed above
		b.addRows(task, &b.sides[g], Range{ps.starts[first], ps.starts[first+count] - 1}, Range{c.column, c.column})
	}
	return true
}

// planLoose spreads a loose input over the tasks.
func (d *draft) planLoose(l loose) error {
	q := sequence{units: l.units, length: int64(l.units.units())}
	var runs []run
	if q.length >= int64(d.tasks) {
		looseBytes := d.total - d.interBytes
		volume := share(share(d.cfg.BytesPerTask, looseBytes, d.total), l.units.total(), looseBytes)
		runs = q.search(volume, d.tasks, d.tasks)
	} else {
		// Flink falls back on dividing each row among its own tasks, and fails
		// if there are too few cells. Otherwise the input is intra-key
		// correlated and its plan is invalid, so the columns stay whole here.
		matrix := d.inputs[l.input].Bytes
		if rows, columns := len(matrix), len(matrix[0]); rows*columns < d.tasks {
			return fmt.Errorf("balance: input %d: %dx%d cells are too few for %d tasks", l.input, rows, columns, d.tasks)
		}
		runs = even(nil, q.length, q.length)
	}
	for task, r := range runs {
		units := Range{int(r.lo), int(r.hi)}
		d.loads[task] += l.units.over(units)
		d.addLoose(task, l.input, units)
	}
	return nil
}

// share is part/whole of v, rounded as Flink's float arithmetic rounds it.
func share(v, part, whole int64) int64 {
	if whole == 0 {
		return 0
	}
	return trunc(float64(part) / float64(whole) * float64(v))
}

// trunc converts as Java does. Go leaves an out-of-range conversion undefined.
func trunc(f float64) int64 {
	if f >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(f)
}
