package balance

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// maxTasks bounds the memory and time that a plan can take.
const maxTasks = 1 << 16

// sums holds running totals: element i is the bytes of the first i units.
type sums []int64

func (s sums) units() int           { return len(s) - 1 }
func (s sums) total() int64         { return s[len(s)-1] }
func (s sums) over(r Range) int64   { return s[r.Hi+1] - s[r.Lo] }
func (s sums) unit(index int) int64 { return s[index+1] - s[index] }

// accumulate turns a zero followed by each unit's bytes into running totals.
func (s sums) accumulate() {
	for i := 1; i < len(s); i++ {
		s[i] += s[i-1]
	}
}

// reach returns the last unit of the longest start of r that holds at most
// limit bytes, or r.Lo-1 if even the first unit is too heavy.
func (s sums) reach(r Range, limit int64) int {
	lo, hi := r.Lo-1, r.Hi
	for lo < hi {
		if mid := hi - (hi-lo)/2; s[mid+1]-s[r.Lo] <= limit {
			lo = mid
		} else {
			hi = mid - 1
		}
	}
	return lo
}

// side is the union of the inputs that make up one operand.
type side struct {
	number  int
	members []int // indexes of its inputs
	intra   bool
	rows    int  // of the tallest member
	uneven  bool // the members differ in row count
	columns sums
	byRow   []sums // for each column, made on first use
}

// loose is an input that is neither broadcast nor tied to others by key.
type loose struct {
	input int
	units sums // its columns if it is intra-key correlated, else its cells row by row
}

// problem is the checked and summed form of a call's arguments.
type problem struct {
	inputs  []Input
	cfg     Config
	sides   []side // by ascending number
	columns sums   // over all sides
	loose   []loose

	total, interBytes, broadcastBytes int64
}

func newProblem(inputs []Input, cfg Config) (*problem, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, errors.New("balance: no inputs")
	}
	p := &problem{inputs: inputs, cfg: cfg, sides: make([]side, 0, len(inputs))}
	for i := range inputs {
		if err := p.add(i); err != nil {
			return nil, fmt.Errorf("balance: input %d: %w", i, err)
		}
	}
	slices.SortFunc(p.sides, func(a, b side) int { return cmp.Compare(a.number, b.number) })

	switch {
	case len(p.sides) == 0 && (cfg.Parallelism < 1 || cfg.Parallelism > maxTasks):
		return nil, fmt.Errorf("balance: parallelism %d is outside 1..%d", cfg.Parallelism, maxTasks)
	case len(p.sides) > 0 && cfg.MaxParallelism < 1:
		return nil, fmt.Errorf("balance: maximum parallelism %d is below 1", cfg.MaxParallelism)
	}
	return p, nil
}

func (c Config) check() error {
	switch {
	case c.SkewedFactor < 0 || math.IsNaN(c.SkewedFactor):
		return fmt.Errorf("balance: skewed factor %v is negative or not a number", c.SkewedFactor)
	case c.SkewedThreshold < 0:
		return fmt.Errorf("balance: skewed threshold %d is negative", c.SkewedThreshold)
	case c.BytesPerTask < 0:
		return fmt.Errorf("balance: bytes per task %d is negative", c.BytesPerTask)
	case c.Parallelism < 0:
		return fmt.Errorf("balance: parallelism %d is negative", c.Parallelism)
	case c.MinParallelism < 0:
		return fmt.Errorf("balance: minimum parallelism %d is negative", c.MinParallelism)
	case c.MinParallelism > c.MaxParallelism:
		return fmt.Errorf("balance: minimum parallelism %d is above the maximum %d", c.MinParallelism, c.MaxParallelism)
	case c.MinParallelism > maxTasks:
		return fmt.Errorf("balance: minimum parallelism %d is above the limit of %d tasks", c.MinParallelism, maxTasks)
	}
	return nil
}

func (p *problem) add(i int) error {
	in := p.inputs[i]
	columns, err := p.measure(in.Bytes)
	if err != nil {
		return err
	}
	if in.InterKeyCorrelated {
		p.interBytes += columns.total()
	}
	switch {
	case in.Broadcast:
		p.broadcastBytes += columns.total()
	case in.InterKeyCorrelated:
		return p.addToSide(i, columns)
	case in.IntraKeyCorrelated:
		p.loose = append(p.loose, loose{i, columns})
	default:
		cells := make(sums, 1, len(in.Bytes)*columns.units()+1)
		for _, row := range in.Bytes {
			cells = append(cells, row...)
		}
		cells.accumulate()
		p.loose = append(p.loose, loose{i, cells})
	}
	return nil
}

// measure checks a matrix, adds it to p.total and sums its columns. Since the
// grand total fits an int64, so does every sum of distinct cells.
func (p *problem) measure(matrix [][]int64) (sums, error) {
	if len(matrix) == 0 || len(matrix[0]) == 0 {
		return nil, errors.New("needs at least one partition and one subpartition")
	}
	columns := make(sums, len(matrix[0])+1)
	each, total := columns[1:], p.total
	for r, row := range matrix {
		if len(row) != len(each) {
			return nil, fmt.Errorf("partition %d has %d subpartitions, but partition 0 has %d", r, len(row), len(each))
		}
		for c, cell := range row {
			if cell < 0 {
				return nil, fmt.Errorf("partition %d, subpartition %d: size %d is negative", r, c, cell)
			}
			if total += cell; total < 0 {
				return nil, fmt.Errorf("partition %d, subpartition %d: total size overflows int64", r, c)
			}
			each[c] += cell
		}
	}
	p.total = total
	columns.accumulate()
	return columns, nil
}

func (p *problem) addToSide(i int, columns sums) error {
	in := p.inputs[i]
	if p.columns == nil {
		p.columns = make(sums, len(columns))
	} else if len(columns) != len(p.columns) {
		return fmt.Errorf("has %d subpartitions, but input %d, with which it is correlated, has %d",
			columns.units(), p.sides[0].members[0], p.columns.units())
	}
	for c, bytes := range columns {
		p.columns[c] += bytes
	}

	at := slices.IndexFunc(p.sides, func(s side) bool { return s.number == in.Side })
	if at < 0 {
		p.sides = append(p.sides, side{
			number: in.Side, members: []int{i}, intra: in.IntraKeyCorrelated, rows: len(in.Bytes), columns: columns,
		})
		return nil
	}
	s := &p.sides[at]
	if s.intra != in.IntraKeyCorrelated {
		return fmt.Errorf("shares side %d with input %d, but differs in intra-key correlation", in.Side, s.members[0])
	}
	s.members = append(s.members, i)
	s.uneven = s.uneven || s.rows != len(in.Bytes)
	s.rows = max(s.rows, len(in.Bytes))
	for c, bytes := range columns {
		s.columns[c] += bytes
	}
	return nil
}

// rowSums returns the running totals down one column of a side.
func (p *problem) rowSums(s *side, column int) sums {
	if s.byRow == nil {
		s.byRow = make([]sums, s.columns.units())
	}
	if s.byRow[column] == nil {
		p.sumRows(s, column-column%band)
	}
	return s.byRow[column]
}

// band is how many columns share a cache line, and so are summed in one pass.
const band = 8

func (p *problem) sumRows(s *side, first int) {
	end, height := min(first+band, len(s.byRow)), s.rows+1
	all := make(sums, (end-first)*height)
	for _, i := range s.members {
		for r, row := range p.inputs[i].Bytes {
			for c, cell := range row[first:end] {
				all[c*height+r+1] += cell
			}
		}
	}
	for c := first; c < end; c++ {
		s.byRow[c], all = all[:height], all[height:]
		s.byRow[c].accumulate()
	}
}
