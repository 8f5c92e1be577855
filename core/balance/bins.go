package balance

// bins is a binary heap of tasks with the emptiest on top. It does not use
// container/heap, whose Push and Pop allocate.
type bins []bin

type bin struct {
	load int64
	task int
}

func (a bin) before(b bin) bool {
	return a.load < b.load || a.load == b.load && a.task < b.task
}

func (h bins) reset() {
	for t := range h {
		h[t] = bin{task: t}
	}
}

// sink restores the order after the top's load has grown.
func (h bins) sink() {
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

// pop returns the heap without its top, which stays in the array just past the
// new end.
func (h bins) pop() bins {
	last := len(h) - 1
	h[0], h[last] = h[last], h[0]
	h[:last].sink()
	return h[:last]
}

// restore takes back the bins that pop left from index from on.
func (h bins) restore(from int) {
	for next := from; next < len(h); next++ {
		for i := next; i > 0 && h[i].before(h[(i-1)/2]); i = (i - 1) / 2 {
			h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
		}
	}
}

// level returns the lowest load, up to limit, to which the emptier bins must be
// filled to take the given bytes.
func (h bins) level(bytes, limit int64) int64 {
	holds := func(level int64) bool {
		left := bytes
		for _, b := range h {
			if left -= max(level-b.load, 0); left <= 0 {
				return true
			}
		}
		return false
	}
	lo, hi := h[0].load, h[0].load+min(bytes, limit-h[0].load)
	for hi-lo > hi/precision {
		if mid := lo + (hi-lo)/2; holds(mid) {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	return hi
}
