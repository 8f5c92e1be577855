package main

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

// bytesTotals is a linear-probing table whose keys lie end to end in an arena.
type bytesTotals struct {
	slots   []bytesSlot
	entries []bytesTotal
	arena   []byte
}

// bytesSlot holds a hash's low bits, and an entry's index plus one.
type bytesSlot struct{ hash, entry uint32 }

type bytesTotal struct {
	start, end int
	count, sum int64
}

func (t *bytesTotals) key(e *bytesTotal) []byte { return t.arena[e.start:e.end] }

func (t *bytesTotals) add(hash uint32, key []byte, count, sum int64) {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	mask := uint32(len(t.slots) - 1)
	for i := hash; ; i++ {
		s := &t.slots[i&mask]
		if s.entry == 0 {
			t.entries = append(t.entries, bytesTotal{len(t.arena), len(t.arena) + len(key), count, sum})
			t.arena = append(t.arena, key...)
			*s = bytesSlot{hash, uint32(len(t.entries))}
			return
		}
		if s.hash == hash {
			if e := &t.entries[s.entry-1]; bytes.Equal(t.key(e), key) {
				e.count += count
				e.sum += sum
				return
			}
		}
	}
}

func (t *bytesTotals) grow() {
	old := t.slots
	t.slots = make([]bytesSlot, max(1024, 2*len(old)))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.entry != 0 {
			i := s.hash
			for t.slots[i&mask].entry != 0 {
				i++
			}
			t.slots[i&mask] = s
		}
	}
}

func (t *bytesTotals) reset() {
	clear(t.slots)
	t.entries, t.arena = t.entries[:0], t.arena[:0]
}

// bytesPartitions holds records of a hash, a key's length, a count, a sum and the key.
type bytesPartitions [partitions]chunks[byte]

const recordHeader = 20

func (b *bytesPartitions) add(key []byte, count uint32, sum int64) {
	hash := xxh3.Hash(key)
	c := &b[partitionOf(hash)]
	c.reserve(recordHeader+len(key), 1<<15)
	record := c.last[len(c.last):][:recordHeader+len(key)]
	binary.LittleEndian.PutUint32(record, uint32(hash))
	binary.LittleEndian.PutUint32(record[4:], uint32(len(key)))
	binary.LittleEndian.PutUint32(record[8:], count)
	binary.LittleEndian.PutUint64(record[12:], uint64(sum))
	copy(record[recordHeader:], key)
	c.last = c.last[:len(c.last)+len(record)]
}

// addTo adds the records of one partition to a table.
func (b *bytesPartitions) addTo(t *bytesTotals, partition int) {
	for _, chunk := range b[partition].all() {
		for len(chunk) > 0 {
			end := recordHeader + binary.LittleEndian.Uint32(chunk[4:])
			t.add(binary.LittleEndian.Uint32(chunk), chunk[recordHeader:end],
				int64(binary.LittleEndian.Uint32(chunk[8:])), int64(binary.LittleEndian.Uint64(chunk[12:])))
			chunk = chunk[end:]
		}
	}
}

// groupByBytes is groupByInt for a string key. A struct key is its integer's
// eight bytes and then its string.
func groupByBytes(f job.Flags) {
	withTenant := f.Key == "struct"
	workers := make([]struct {
		cache bytesTotals
		parts bytesPartitions
	}, job.Workers)
	pq.Scan(f.Input, func(w int, g *pq.Group) {
		me, names, values := &workers[w], g.Texts("key"), g.Int64s("value")
		var tenants []int64
		if withTenant {
			tenants = g.Int64s("tenant")
		}
		var scratch []byte
		keyAt := func(i int) []byte {
			if !withTenant {
				return names[i]
			}
			scratch = append(binary.LittleEndian.AppendUint64(scratch[:0], uint64(tenants[i])), names[i]...)
			return scratch
		}
		i := 0
		for pays := true; pays && i < len(names); {
			start := i
			for ; i < len(names) && len(me.cache.entries) < cachedKeys; i++ {
				key := keyAt(i)
				me.cache.add(uint32(xxh3.Hash(key)), key, 1, values[i])
			}
			pays = i-start >= 2*len(me.cache.entries)
			for _, e := range me.cache.entries {
				me.parts.add(me.cache.key(&e), uint32(e.count), e.sum)
			}
			me.cache.reset()
		}
		for ; i < len(names); i++ {
			me.parts.add(keyAt(i), 1, values[i])
		}
	})
	job.Ranges(partitions, func(w, lo, hi int) {
		out, table := pq.NewWriter(f.Output, w), &workers[w].cache
		names, counts, sums, tenants := pq.Column{Name: "key"}, pq.Column{Name: "count"}, pq.Column{Name: "sum"}, pq.Column{Name: "tenant"}
		for p := lo; p < hi; p++ {
			table.reset()
			for from := range workers {
				workers[from].parts.addTo(table, p)
			}
			names.Texts, counts.Ints, sums.Ints, tenants.Ints = names.Texts[:0], counts.Ints[:0], sums.Ints[:0], tenants.Ints[:0]
			for _, e := range table.entries {
				key := table.key(&e)
				if withTenant {
					tenants.Ints, key = append(tenants.Ints, int64(binary.LittleEndian.Uint64(key))), key[8:]
				}
				names.Texts, counts.Ints, sums.Ints = append(names.Texts, key), append(counts.Ints, e.count), append(sums.Ints, e.sum)
			}
			if withTenant {
				out.Write(tenants, names, counts, sums)
			} else {
				out.Write(names, counts, sums)
			}
		}
		out.Close()
	})
}
