package main

import (
	"log"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

// cachedKeys is the most keys that a worker totals before partitioning them.
const cachedKeys = 1 << 13

type intRow struct{ key, value int64 }

type intTotal struct{ key, count, sum int64 }

// intTotals is a linear-probing table. A slot with no count is empty.
type intTotals struct {
	slots []intTotal
	used  int
}

func (t *intTotals) add(key, count, sum int64) {
	mask := uint64(len(t.slots) - 1)
	for i := hashInt(key); ; i++ {
		s := &t.slots[i&mask]
		if s.count == 0 {
			*s = intTotal{key, count, sum}
			if t.used++; 2*t.used > len(t.slots) {
				t.grow()
			}
			return
		}
		if s.key == key {
			s.count += count
			s.sum += sum
			return
		}
	}
}

func (t *intTotals) grow() {
	old := t.slots
	t.slots, t.used = make([]intTotal, 2*len(old)), 0
	for _, s := range old {
		if s.count != 0 {
			t.add(s.key, s.count, s.sum)
		}
	}
}

func (t *intTotals) drain(f func(intTotal)) {
	for _, s := range t.slots {
		if s.count != 0 {
			f(s)
		}
	}
	clear(t.slots)
	t.used = 0
}

func groupBy(f job.Flags) {
	switch f.Key {
	case "int":
		groupByInt(f)
	case "string", "struct":
		groupByBytes(f)
	default:
		log.Fatalf("-key is %q, not int, string or struct", f.Key)
	}
}

// groupByInt totals rows in a small table while that halves them, and else
// partitions them as they are. Then each partition is totalled within the cache.
func groupByInt(f job.Flags) {
	workers := make([]struct {
		cache  intTotals
		rows   [partitions]chunks[intRow]
		totals [partitions]chunks[intTotal]
	}, job.Workers)
	for w := range workers {
		workers[w].cache.slots = make([]intTotal, 2*cachedKeys)
	}
	pq.Scan(f.Input, func(w int, g *pq.Group) {
		me, keys, values := &workers[w], g.Int64s("key"), g.Int64s("value")
		i := 0
		for pays := true; pays && i < len(keys); {
			start := i
			for ; i < len(keys) && me.cache.used < cachedKeys; i++ {
				me.cache.add(keys[i], 1, values[i])
			}
			pays = i-start >= 2*me.cache.used
			me.cache.drain(func(t intTotal) { me.totals[partitionOf(hashInt(t.key))].add(t) })
		}
		for ; i < len(keys); i++ {
			me.rows[partitionOf(hashInt(keys[i]))].add(intRow{keys[i], values[i]})
		}
	})
	job.Ranges(partitions, func(w, lo, hi int) {
		out, table := pq.NewWriter(f.Output, w), &workers[w].cache
		var keys, counts, sums []int64
		for p := lo; p < hi; p++ {
			for from := range workers {
				for _, chunk := range workers[from].rows[p].all() {
					for _, r := range chunk {
						table.add(r.key, 1, r.value)
					}
				}
				for _, chunk := range workers[from].totals[p].all() {
					for _, t := range chunk {
						table.add(t.key, t.count, t.sum)
					}
				}
			}
			table.drain(func(t intTotal) {
				keys, counts, sums = append(keys, t.key), append(counts, t.count), append(sums, t.sum)
			})
			if len(keys) >= 100_000 || p == hi-1 {
				out.Write(pq.Column{Name: "key", Ints: keys}, pq.Column{Name: "count", Ints: counts}, pq.Column{Name: "sum", Ints: sums})
				keys, counts, sums = keys[:0], counts[:0], sums[:0]
			}
		}
		out.Close()
	})
}
