package balance

import "slices"

// Refine returns a plan with as many tasks as [Compute]'s, whose largest task is
// no larger and usually smaller. It fails exactly where Compute does.
//
// It searches for the smallest load limit under which it can pack the inputs.
// A task may get columns that are not adjacent. Any column of a side that is not
// intra-key correlated may be cut to fit, whether or not the skew settings call
// it hot. Cutting makes tasks reread the other sides, so the tasks together may
// read more bytes than Compute's. If the largest task cannot be made smaller,
// the result is Compute's plan.
func Refine(inputs []Input, cfg Config) (Plan, error) {
	p, err := newProblem(inputs, cfg)
	if err != nil {
		return Plan{}, err
	}
	plan, repacked, err := p.compute()
	if err != nil || repacked || len(plan.Tasks) == 1 {
		return plan, err
	}
	largest := slices.Max(plan.Loads(inputs)) - p.broadcastBytes
	if better, ok := p.repack(len(plan.Tasks), largest-1); ok {
		return better, nil
	}
	return plan, nil
}

// precision ends the search once the limit is known to one part in this many.
const precision = 1024

// repack packs the inputs into n tasks under the smallest load limit that it
// finds, not counting broadcast inputs. It reports false if that is above ceiling.
func (p *problem) repack(n int, ceiling int64) (Plan, bool) {
	floor := (p.total - p.broadcastBytes) / int64(n)
	if floor > ceiling {
		return Plan{}, false
	}
	k := p.newPacker(n)
	var best []placement
	found := false
	for _, order := range orders {
		slices.SortFunc(k.heavy, order)
		// Packing is greedy, so a limit can fail where a lower one fits. The
		// bisection is a guide; only a packing that was made is ever kept.
		for lo, limit := floor, ceiling; lo <= ceiling; limit = lo + (ceiling-lo)/2 {
			if largest, ok := k.fit(limit); ok {
				best, k.placed = k.placed, best
				found, ceiling = true, largest-1
			} else if limit == ceiling {
				break
			} else {
				lo = limit + 1
			}
			if ceiling-lo < ceiling/precision {
				break
			}
		}
	}
	if !found {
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
