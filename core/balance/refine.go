package balance

import (
	"math"
	"slices"
)

// Refine returns a plan with as many tasks as [Compute]'s, whose largest task is
// no larger and usually smaller. It fails exactly where Compute does.
//
// It searches for the smallest load limit under which it can pack the inputs.
// A task may get columns that are not adjacent. Any column of a side that is not
// intra-key correlated may be cut to fit, whether or not the skew settings call
// it hot. Cutting makes tasks reread the other sides, so Refine takes 1% off the
// largest task only if that adds less than about 4% to the bytes read. If it
// finds nothing better, the result is Compute's plan.
func Refine(inputs []Input, cfg Config) (Plan, error) {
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
	if d.tasks > 1 {
		var current outcome
		for _, load := range d.loads {
			current.add(load)
		}
		if better, ok := p.repack(d.tasks, current); ok {
			return better, nil
		}
	}
	return d.plan(), nil
}

// precision ends the search once the limit is known to one part in this many.
const precision = 1024

// outcome sums up a packing's loads, not counting broadcast inputs.
type outcome struct {
	largest int64
	read    float64 // rereading can take it beyond an int64
}

func (o *outcome) add(load int64) {
	o.largest = max(o.largest, load)
	o.read += float64(load)
}

// cost weighs the largest task against the bytes read. By the largest task
// alone, a huge row would be read by every task to share out a tiny other side.
func (o outcome) cost() float64 {
	return float64(o.largest) * math.Sqrt(math.Sqrt(o.read))
}

// repack packs the inputs into n tasks, under ever smaller load limits. It
// reports false if no packing is both cheaper and no larger than current.
func (p *problem) repack(n int, current outcome) (Plan, bool) {
	floor := (p.total - p.broadcastBytes) / int64(n)
	k := p.newPacker(n)
	var best []placement
	for _, order := range orders {
		slices.SortFunc(k.heavy, order)
		// Packing is greedy, so a limit can fail where a lower one fits. The
		// bisection is a guide; only a packing that was made is ever kept.
		lo, hi := floor, current.largest
		for limit := hi; ; limit = lo + (hi-lo)/2 {
			if got, ok := k.fit(limit); ok {
				hi = got.largest - 1
				if got.cost() < current.cost() {
					current, best, k.placed = got, k.placed, best
				}
			} else if limit < hi {
				lo = limit + 1
			} else {
				break
			}
			if hi-lo < hi/precision {
				break
			}
		}
	}
	if best == nil {
		return Plan{}, false
	}
	return p.assemble(n, best), true
}

func (p *problem) assemble(n int, placed []placement) Plan {
	b := builder{p, n, make([]entry, 0, (len(placed)+n)*len(p.inputs))}
	for _, at := range placed {
		switch {
		case at.side != whole:
			b.addRows(at.task, &p.sides[at.side], at.rows, at.units)
		case at.line == joined:
			b.addColumns(at.task, at.units)
		default:
			b.addLoose(at.task, p.loose[at.line].input, at.units)
		}
	}
	return b.plan()
}
