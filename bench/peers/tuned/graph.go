package main

import (
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

// numbering gives ids the numbers from 0 as it meets them, by linear probing.
type numbering struct {
	slots  []numberSlot
	ids    []int64
	loaded uint32 // keeps the compiler from dropping the early loads
	_      [64]byte
}

// numberSlot holds an id and its number plus one, in 12 bytes.
type numberSlot struct{ lo, hi, number uint32 }

func (t *numbering) find(id int64) *numberSlot {
	for i := hashInt(id); ; i++ {
		s := &t.slots[i&uint64(len(t.slots)-1)]
		if int64(s.hi)<<32|int64(s.lo) == id || s.number == 0 {
			return s
		}
	}
}

func (t *numbering) grow() {
	old := t.slots
	t.slots = make([]numberSlot, slotsFor(len(t.ids)+batch))
	for _, s := range old {
		if s.number != 0 {
			*t.find(int64(s.hi)<<32 | int64(s.lo)) = s
		}
	}
}

func (t *numbering) number(ids []int64) []uint32 {
	numbers := make([]uint32, 0, len(ids))
	for some := range slices.Chunk(ids, batch) {
		if 2*(len(t.ids)+batch) > len(t.slots) {
			t.grow()
		}
		slots, loaded := t.slots, uint32(0)
		for _, id := range some {
			loaded += slots[hashInt(id)&uint64(len(slots)-1)].number
		}
		t.loaded += loaded
		for _, id := range some {
			s := t.find(id)
			if s.number == 0 {
				t.ids = append(t.ids, id)
				*s = numberSlot{uint32(id), uint32(id >> 32), uint32(len(t.ids))}
			}
			numbers = append(numbers, s.number-1)
		}
	}
	return numbers
}

type edgeBlock struct {
	src, dst []uint32
	worker   int
}

// readGraph lets each worker number nodes by itself, and then translates the
// others' numbers into the first's. ids holds each node's id.
func readGraph(path string) (ids []int64, blocks []edgeBlock) {
	tables, parts := make([]numbering, job.Workers), make([][]edgeBlock, job.Workers)
	pq.Scan(path, func(w int, g *pq.Group) {
		parts[w] = append(parts[w], edgeBlock{tables[w].number(g.Int64s("src")), tables[w].number(g.Int64s("dst")), w})
	})
	translations := make([][]uint32, job.Workers)
	for w := 1; w < job.Workers; w++ {
		translations[w] = tables[0].number(tables[w].ids)
	}
	blocks = slices.Concat(parts...)
	job.Each(len(blocks), func(_, i int) {
		if b := blocks[i]; b.worker > 0 {
			to := translations[b.worker]
			for j := range b.src {
				b.src[j], b.dst[j] = to[b.src[j]], to[b.dst[j]]
			}
		}
	})
	return tables[0].ids, blocks
}

// tileBits sizes a tile: the edges from one range of nodes to another. Both
// ranges' values stay in the cache, and an edge takes four bytes.
const tileBits = 16

type tileEdge struct{ src, dst uint16 }

// tile sorts edges into side × side tiles for each worker, by target and then source.
func tile(blocks []edgeBlock, side int) [][][]tileEdge {
	tiles := make([][][]tileEdge, job.Workers)
	job.Ranges(len(blocks), func(w, lo, hi int) {
		sizes, mine := make([]int, side*side), make([][]tileEdge, side*side)
		for _, b := range blocks[lo:hi] {
			for i, src := range b.src {
				sizes[int(b.dst[i]>>tileBits)*side+int(src>>tileBits)]++
			}
		}
		for t, n := range sizes {
			mine[t] = make([]tileEdge, 0, n)
		}
		for _, b := range blocks[lo:hi] {
			for i, src := range b.src {
				t := &mine[int(b.dst[i]>>tileBits)*side+int(src>>tileBits)]
				*t = append(*t, tileEdge{uint16(src), uint16(b.dst[i])})
			}
		}
		tiles[w] = mine
	})
	return tiles
}

func pageRank(f job.Flags) {
	const damping, span = 0.85, 1 << tileBits
	ids, blocks := readGraph(f.Input)
	n, side := float64(len(ids)), (len(ids)+span-1)/span
	tiles := tile(blocks, side)
	degree := make([]uint32, side*span)
	job.Each(side, func(_, from int) {
		counts := (*[span]uint32)(degree[from*span:])
		for _, part := range tiles {
			for to := range side {
				for _, e := range part[to*side+from] {
					counts[e.src]++
				}
			}
		}
	})
	rank, share := slices.Repeat([]float64{1 / n}, side*span), make([]float64, side*span)
	stranded := make([]float64, job.Workers)
	for range f.Rounds {
		job.Ranges(len(ids), func(w, lo, hi int) {
			var sum float64
			for v := lo; v < hi; v++ {
				if share[v] = rank[v] / float64(degree[v]); degree[v] == 0 {
					sum += rank[v]
				}
			}
			stranded[w] = sum
		})
		base := (1 - damping) / n
		for _, sum := range stranded {
			base += damping * sum / n
		}
		job.Each(side, func(_, to int) {
			received := (*[span]float64)(rank[to*span:])
			clear(received[:])
			for from := range side {
				shares := (*[span]float64)(share[from*span:])
				for _, part := range tiles {
					for _, e := range part[to*side+from] {
						received[e.dst] += shares[e.src]
					}
				}
			}
			for v, sum := range received {
				received[v] = base + damping*sum
			}
		})
	}
	pq.WriteRanges(f.Output, len(ids), func(lo, hi int) []pq.Column {
		return []pq.Column{{Name: "node", Ints: ids[lo:hi]}, {Name: "rank", Floats: rank[lo:hi]}}
	})
}

// components spreads the least node number in place, on all workers at once,
// and then names each component by its least id.
func components(f job.Flags) {
	ids, blocks := readGraph(f.Input)
	label := make([]uint32, len(ids))
	for v := range label {
		label[v] = uint32(v)
	}
	for again := true; again; {
		var changed atomic.Bool
		job.Each(len(blocks), func(_, i int) {
			b, lowered := blocks[i], false
			for j, src := range b.src {
				p, q := &label[src], &label[b.dst[j]]
				// A swap that loses a race is tried again in the next round.
				if x, y := atomic.LoadUint32(p), atomic.LoadUint32(q); x < y {
					atomic.CompareAndSwapUint32(q, y, x)
					lowered = true
				} else if y < x {
					atomic.CompareAndSwapUint32(p, x, y)
					lowered = true
				}
			}
			if lowered {
				changed.Store(true)
			}
		})
		again = changed.Load()
	}
	least := slices.Clone(ids)
	for v, root := range label {
		least[root] = min(least[root], ids[v])
	}
	for v, root := range label {
		least[v] = least[root]
	}
	pq.WriteRanges(f.Output, len(ids), func(lo, hi int) []pq.Column {
		return []pq.Column{{Name: "node", Ints: ids[lo:hi]}, {Name: "component", Ints: least[lo:hi]}}
	})
}
