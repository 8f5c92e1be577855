package main

import (
	"bufio"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/bench/peers/internal/job"
)

// A packed word is up to 15 bytes, zeros, and its length in the last byte.
type packed struct{ lo, hi uint64 }

const maxPacked = 15

func (p packed) hash() uint64 {
	hi, lo := bits.Mul64(p.lo^0x2d358dccaa6c78a5, p.hi^0x9e3779b97f4a7c15)
	return hi ^ lo
}

// keep has, for each length, the bits of a word of that length.
var keep = func() (masks [maxPacked + 1]packed) {
	for n := range masks {
		masks[n] = packed{math.MaxUint64 >> (8 * max(0, 8-n)), math.MaxUint64 >> (8 * (16 - n))}
	}
	return masks
}()

type wordTotal struct {
	word  packed
	count int64
}

// wordTotals is a linear-probing table. A slot with no count is empty.
type wordTotals struct {
	slots []wordTotal
	used  int
}

func (t *wordTotals) add(hash uint64, word packed, count int64) {
	mask := uint64(len(t.slots) - 1)
	for i := hash; ; i++ {
		s := &t.slots[i&mask]
		if s.word == word {
			s.count += count
			return
		}
		if s.count == 0 {
			*s = wordTotal{word, count}
			t.used++
			return
		}
	}
}

// reserve makes room for n more words.
func (t *wordTotals) reserve(n int) {
	if 2*(t.used+n) <= len(t.slots) {
		return
	}
	old := t.slots
	t.slots, t.used = make([]wordTotal, slotsFor(t.used+n)), 0
	for _, s := range old {
		if s.count != 0 {
			t.add(s.word.hash(), s.word, s.count)
		}
	}
}

// counter is one worker's state.
type counter struct {
	short  wordTotals
	long   bytesTotals
	buffer []byte
	bounds []int
	loaded int64 // keeps the compiler from dropping the early loads

	shortParts [partitions]chunks[wordTotal]
	longParts  bytesPartitions
}

func (c *counter) count(block []byte) {
	c.bounds = wordBounds(c.bounds[:0], block)
	var words [batch]packed
	var hashes [batch]uint64
	for bounds := c.bounds; len(bounds) > 0; {
		n := 0
		for ; n < batch && len(bounds) >= 2; bounds = bounds[2:] {
			start, size := bounds[0], uint(bounds[1]-bounds[0])
			if size > maxPacked {
				word := block[start:bounds[1]]
				c.long.add(uint32(xxh3.Hash(word)), word, 1, 0)
				continue
			}
			b := (*[16]byte)(block[start:])
			word := packed{
				binary.LittleEndian.Uint64(b[:]) & keep[size].lo,
				binary.LittleEndian.Uint64(b[8:])&keep[size].hi | uint64(size)<<56,
			}
			words[n], hashes[n] = word, word.hash()
			n++
		}
		c.short.reserve(batch)
		slots, loaded := c.short.slots, int64(0)
		for _, h := range hashes[:n] {
			s := &slots[h&uint64(len(slots)-1)]
			loaded += int64(s.word.lo) + s.count
		}
		c.loaded += loaded
		for i, h := range hashes[:n] {
			c.short.add(h, words[i], 1)
		}
	}
}

func (c *counter) partition() {
	for _, s := range c.short.slots {
		if s.count != 0 {
			c.shortParts[partitionOf(s.word.hash())].add(s)
		}
	}
	for _, e := range c.long.entries {
		// A count can outgrow a record's, so it travels as the sum.
		c.longParts.add(c.long.key(&e), 1, e.count)
	}
}

func wordCount(f job.Flags) {
	paths, counters := job.Files(f.Input), make([]counter, job.Workers)
	job.Each(len(paths), func(w, i int) { readBlocks(paths[i], &counters[w].buffer, counters[w].count) })
	job.Parallel(func(w int) { counters[w].partition() })
	job.Ranges(partitions, func(w, lo, hi int) {
		job.WriteText(f.Output, w, func(out *bufio.Writer) {
			write := func(word []byte, count int64) {
				line := append(append(out.AvailableBuffer(), word...), '\t')
				_, _ = out.Write(append(strconv.AppendInt(line, count, 10), '\n'))
			}
			var short wordTotals
			var long bytesTotals
			for p := lo; p < hi; p++ {
				for from := range counters {
					for _, chunk := range counters[from].shortParts[p].all() {
						short.reserve(len(chunk))
						for _, s := range chunk {
							short.add(s.word.hash(), s.word, s.count)
						}
					}
					counters[from].longParts.addTo(&long, p)
				}
				var b [16]byte
				for _, s := range short.slots {
					if s.count != 0 {
						binary.LittleEndian.PutUint64(b[:], s.word.lo)
						binary.LittleEndian.PutUint64(b[8:], s.word.hi)
						write(b[:b[maxPacked]], s.count)
					}
				}
				for _, e := range long.entries {
					write(long.key(&e), e.sum)
				}
				clear(short.slots)
				short.used = 0
				long.reset()
			}
		})
	})
}
