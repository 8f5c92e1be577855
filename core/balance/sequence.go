package balance

import (
	"math"
	"math/bits"
)

// sequence is the ordered list of slices that Flink packs into tasks. A unit (a
// column or a cell) is one slice, except that a cut column has a slice for every
// combination of one piece per side. Those can number billions, so they are
// never listed: the bytes of any run of slices come from running totals.
type sequence struct {
	units  sums
	cuts   []cutColumn // by ascending column
	length int64
}

// cutColumn is a column in which at least one side is cut.
type cutColumn struct {
	column       int
	first, count int64    // its slices
	sides        []pieces // the first varies slowest
}

// pieces is one side of a cut column.
type pieces struct {
	starts []int // each piece's first row, then the row count
	bytes  sums
	stride int64 // consecutive slices that share a piece
}

// run is the slices from lo to hi, both included.
type run struct{ lo, hi int64 }

// position is a slice's unit and, in a cut column, its index there.
type position struct {
	unit   int
	cut    *cutColumn
	offset int64
}

func (q *sequence) locate(slice int64) position {
	lo, hi := 0, len(q.cuts)
	for lo < hi {
		if mid := (lo + hi) / 2; q.cuts[mid].first <= slice {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	if lo == 0 {
		return position{unit: int(slice)}
	}
	c := &q.cuts[lo-1]
	offset := slice - c.first
	if offset < c.count {
		return position{c.column, c, offset}
	}
	return position{unit: c.column + 1 + int(offset-c.count)}
}

// touched returns the pieces that a run within the column reads: count of them,
// from first on, wrapping round after the last.
func (ps *pieces) touched(r run) (first, count int) {
	n, from := int64(ps.bytes.units()), r.lo/ps.stride
	span := r.hi/ps.stride - from + 1
	if span >= n {
		return 0, int(n)
	}
	return int(from % n), int(span)
}

// bytes weighs a run within the column, counting each piece once.
func (c *cutColumn) bytes(r run) int64 {
	var sum int64
	for g := range c.sides {
		ps := &c.sides[g]
		first, count := ps.touched(r)
		if wrapped := first + count - ps.bytes.units(); wrapped > 0 {
			sum += ps.bytes.total() - ps.bytes[first] + ps.bytes[wrapped]
		} else {
			sum += ps.bytes[first+count] - ps.bytes[first]
		}
	}
	return sum
}

// bytes weighs the run of slices between two positions, both included.
func (q *sequence) bytes(from, to position) int64 {
	if from.cut != nil && from.cut == to.cut {
		return from.cut.bytes(run{from.offset, to.offset})
	}
	var sum int64
	if from.cut != nil {
		sum += from.cut.bytes(run{from.offset, from.cut.count - 1})
		from.unit++
	}
	if to.cut != nil {
		sum += to.cut.bytes(run{0, to.offset})
		to.unit--
	}
	return sum + q.units.over(Range{from.unit, to.unit})
}

// lightest returns the bytes of the lightest slice.
func (q *sequence) lightest() int64 {
	least := q.units.lightest()
	for _, c := range q.cuts {
		var sum int64
		for _, ps := range c.sides {
			sum += ps.bytes.lightest()
		}
		least = min(least, sum)
	}
	return least
}

func (s sums) lightest() int64 {
	least := int64(math.MaxInt64)
	for i := range s.units() {
		least = min(least, s.unit(i))
	}
	return least
}

// extend returns the longest run from start that holds at most limit bytes. It
// always holds the slice at start. guess is a likely length, at least 1.
func (q *sequence) extend(start, limit, guess int64) run {
	from := q.locate(start)
	over := func(end int64) bool {
		if len(q.cuts) == 0 {
			return q.units[end+1]-q.units[start] > limit
		}
		return q.bytes(from, q.locate(end)) > limit
	}
	lo, hi := start, q.length-1
	for step := guess; step <= hi-lo; step *= 2 {
		if over(lo + step) {
			hi = lo + step - 1
			break
		}
		lo += step
	}
	for lo < hi {
		if mid := hi - (hi-lo)/2; over(mid) {
			hi = mid - 1
		} else {
			lo = mid
		}
	}
	return run{start, lo}
}

// pack divides the slices greedily into runs of at most limit bytes, reusing
// the given array. It gives up after most+1 runs.
func (q *sequence) pack(runs []run, limit int64, most int) []run {
	runs = runs[:0]
	for start, guess := int64(0), int64(1); start < q.length && len(runs) <= most; {
		r := q.extend(start, limit, guess)
		runs = append(runs, r)
		start, guess = r.hi+1, r.hi-r.lo+1
	}
	return runs
}

// search divides the slices into between least and most runs, moving the load
// limit away from volume only as far as those bounds demand. There must be at
// least `least` slices.
func (q *sequence) search(volume int64, least, most int) []run {
	runs := make([]run, 0, min(most+1, 64))
	count := func(limit int64) int {
		runs = q.pack(runs, limit, most)
		return len(runs)
	}
	// lowest finds the smallest limit in lo..hi that gives at most n runs.
	lowest := func(lo, hi int64, n int) int64 {
		for lo < hi {
			if mid := lo + (hi-lo)/2; count(mid) <= n {
				hi = mid
			} else {
				lo = mid + 1
			}
		}
		return lo
	}

	switch n := count(volume); {
	case n > most:
		count(lowest(volume, q.units.total(), most))
	case n < least:
		if floor := min(volume, q.lightest()); count(floor) < least {
			count(0)
		} else if n = count(lowest(floor, min(volume, q.units.total()), least-1) - 1); n <= most {
			count(lowest(floor, min(volume, q.units.total()), n))
		}
	}
	if least <= len(runs) && len(runs) <= most {
		return runs
	}
	return even(runs, q.length, min(q.length, int64(most)))
}

// even cuts n slices into k runs of near-equal length, reusing the given array.
func even(runs []run, n, k int64) []run {
	runs = runs[:0]
	var start int64
	for i := range k {
		hi, lo := bits.Mul64(uint64(i+1), uint64(n))
		end, _ := bits.Div64(hi, lo, uint64(k))
		runs = append(runs, run{start, int64(end) - 1})
		start = int64(end)
	}
	return runs
}
