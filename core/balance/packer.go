package balance

import (
	"cmp"
	"slices"
)

const (
	// A unit is heavy if it is above 1/grain of the mean load. Heavy units are
	// placed one by one. The others stay in runs, which keeps blocks few.
	grain = 64

	joined = -1 // the line of the sides' columns; other lines index problem.loose
	whole  = -1 // in place of a side: all rows of all sides
)

// item is one heavy unit, or a run of light units, of a line.
type item struct {
	line  int
	units Range
	bytes int64
	rigid int64 // an estimate of its heaviest part that no cut can divide
}

// placement gives a task some units of a line, or rows of one side of a column.
type placement struct {
	task, line, side int
	units, rows      Range
}

// orders are the orders in which heavy items are tried.
var orders = [...]func(a, b item) int{
	func(a, b item) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), a.line-b.line, a.units.Lo-b.units.Lo)
	},
	func(a, b item) int {
		return cmp.Or(cmp.Compare(b.rigid, a.rigid), a.line-b.line, a.units.Lo-b.units.Lo)
	},
}

// packer tries to fit a problem into a fixed number of tasks under a load limit.
// Its arrays are reused from one try to the next.
type packer struct {
	*problem
	heavy, light []item
	lightBytes   int64
	cuttable     bool // some side may be cut

	bins    bins
	placed  []placement
	pending []Range // a stack of boxes, each a range of rows for every side
	box     []Range
	bySize  []int
}

func (p *problem) newPacker(n int) *packer {
	k := &packer{problem: p, bins: make(bins, n)}
	k.cuttable = slices.ContainsFunc(p.sides, func(s side) bool { return !s.intra && s.rows > 1 })
	k.heavy = make([]item, 0, 16)
	threshold := (p.total - p.broadcastBytes) / int64(n) / grain
	if len(p.sides) > 0 {
		k.itemize(joined, threshold)
	}
	for line := range p.loose {
		k.itemize(line, threshold)
	}
	return k
}

func (k *packer) line(line int) sums {
	if line == joined {
		return k.columns
	}
	return k.loose[line].units
}

func (k *packer) itemize(line int, threshold int64) {
	units, start := k.line(line), 0
	endRun := func(end int) {
		if r := (Range{start, end - 1}); start < end {
			k.light = append(k.light, item{line: line, units: r, bytes: units.over(r)})
			k.lightBytes += units.over(r)
		}
		start = end + 1
	}
	for u := range units.units() {
		if bytes := units.unit(u); bytes > threshold {
			endRun(u)
			it := item{line, Range{u, u}, bytes, bytes}
			if line == joined {
				it.rigid = k.rigid(u)
			}
			k.heavy = append(k.heavy, it)
		}
	}
	endRun(units.units())
}

func (k *packer) rigid(column int) int64 {
	var sum, most int64
	for g := range k.sides {
		s := &k.sides[g]
		bytes := s.columns.unit(column)
		sum += bytes
		if !s.intra {
			most = max(most, bytes-bytes/int64(s.rows))
		}
	}
	return sum - most
}

// fit packs everything into k.placed, always into the emptiest task. It
// reports false if a load would be above limit.
func (k *packer) fit(limit int64) (o outcome, ok bool) {
	k.bins.reset()
	k.placed = slices.Grow(k.placed[:0], len(k.heavy)+len(k.light)+len(k.bins)*len(k.sides))
	for _, it := range k.heavy {
		if it.bytes <= limit-k.bins[0].load {
			k.put(it.line, it.units, it.bytes)
		} else if it.line != joined || !k.cuttable || !k.cut(it.units.Lo, limit) {
			return outcome{}, false
		}
	}
	if !k.pour(limit) {
		return outcome{}, false
	}
	for _, b := range k.bins {
		o.add(b.load)
	}
	return o, true
}

func (k *packer) put(line int, units Range, bytes int64) {
	k.placed = append(k.placed, placement{task: k.bins[0].task, line: line, side: whole, units: units})
	k.bins[0].load += bytes
	k.bins.sink()
}

// pour spreads the light runs so that the emptier tasks end up level.
func (k *packer) pour(limit int64) bool {
	level := k.bins.level(k.lightBytes, limit)
	for _, it := range k.light {
		units := k.line(it.line)
		for rest := it.units; rest.Lo <= rest.Hi; {
			load := k.bins[0].load
			take := Range{rest.Lo, units.reach(rest, level-load)}
			// One unit more, so that what is left always fits below the level.
			if more := (Range{take.Lo, take.Hi + 1}); take.Hi < rest.Hi && units.over(more) <= limit-load {
				take = more
			}
			if take.Hi < take.Lo {
				return false
			}
			k.put(it.line, take, units.over(take))
			rest.Lo = take.Hi + 1
		}
	}
	return true
}

// cut spreads one column over several tasks. It divides the combinations of the
// sides' rows into boxes, which never overlap. A task takes at most one box of a
// column, since with two it would also join the rows of one with the other's.
func (k *packer) cut(column int, limit int64) bool {
	width := len(k.sides)
	k.pending = k.pending[:0]
	for g := range k.sides {
		k.pending = append(k.pending, Range{0, k.sides[g].rows - 1})
	}
	open := k.bins
	for len(k.pending) > 0 {
		if len(open) == 0 {
			return false
		}
		top := len(k.pending) - width
		k.box, k.pending = append(k.box[:0], k.pending[top:]...), k.pending[:top]
		bytes, ok := k.trim(column, limit-open[0].load)
		if !ok {
			return false
		}
		for g, rows := range k.box {
			k.placed = append(k.placed, placement{open[0].task, joined, g, Range{column, column}, rows})
		}
		open[0].load += bytes
		open = open.pop()
	}
	k.bins.restore(len(open))
	return true
}

// trim shrinks k.box to at most room bytes, pushes what it cuts off on
// k.pending, and returns the bytes that remain.
//
// The fewest bytes are reread when a box is as heavy on one side as on another.
// So each side, lightest first, is cut into equal parts of about its share of
// the room, and the heaviest takes all the room that is left.
func (k *packer) trim(column int, room int64) (bytes int64, ok bool) {
	rowsOf := func(g int) sums { return k.rowSums(&k.sides[g], column) }
	var reserved int64 // the first row of each side that is still to be cut
	k.bySize = k.bySize[:0]
	for g := range k.sides {
		if s := &k.sides[g]; s.intra {
			bytes += s.columns.unit(column)
		} else {
			reserved += rowsOf(g).unit(k.box[g].Lo)
			k.bySize = append(k.bySize, g)
		}
	}
	if bytes+reserved > room {
		return 0, false
	}
	slices.SortStableFunc(k.bySize, func(a, b int) int {
		return cmp.Compare(rowsOf(a).over(k.box[a]), rowsOf(b).over(k.box[b]))
	})

	for i, g := range k.bySize {
		rows, r := rowsOf(g), k.box[g]
		reserved -= rows.unit(r.Lo)
		end := rows.reach(r, room-bytes-reserved)
		if left := int64(len(k.bySize) - i); left > 1 {
			size, portion := rows.over(r), max((room-bytes)/left, 1)
			if parts := trunc(float64(size)/float64(portion) + 0.5); parts > 1 {
				end = min(end, rows.nearest(r, size/parts))
			}
		}
		if end < r.Hi {
			k.box[g] = Range{end + 1, r.Hi}
			k.pending = append(k.pending, k.box...)
			k.box[g] = Range{r.Lo, end}
		}
		bytes += rows.over(k.box[g])
	}
	return bytes, true
}

// nearest returns the last unit of the non-empty start of r whose bytes are
// closest to want.
func (s sums) nearest(r Range, want int64) int {
	end := s.reach(r, want)
	if end < r.Lo || end < r.Hi && s.over(Range{r.Lo, end + 1})-want < want-s.over(Range{r.Lo, end}) {
		end++
	}
	return end
}
