// Tuned runs each workload as fast as portable Go allows: its own hash tables,
// radix partitioning, and no allocation for a row. It stands for the limit.
package main

import (
	"math/bits"
	"runtime/debug"

	"github.com/millrace/millrace/bench/peers/internal/job"
)

func main() {
	debug.SetGCPercent(200)
	job.Main(map[string]func(job.Flags){
		"wordcount": wordCount, "groupby": groupBy, "skewjoin": skewJoin,
		"kmeans": kMeans, "pagerank": pageRank, "components": components,
	})
}

// batch is how many slots of a large table are loaded before any is probed, so
// that their cache misses overlap.
const batch = 256

// A partition is named by the top bits of a hash, and a slot by its low bits.
const (
	partitionBits = 8
	partitions    = 1 << partitionBits
)

func partitionOf(hash uint64) uint64 { return hash >> (64 - partitionBits) }

func hashInt(key int64) uint64 {
	hi, lo := bits.Mul64(uint64(key)^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// slotsFor returns a power of two that n keys fill by half at most.
func slotsFor(n int) int { return 2 << bits.Len(uint(n)) }

// chunks is a list that grows without copying.
type chunks[T any] struct {
	full [][]T
	last []T
}

// reserve makes room for n more elements in the last chunk.
func (c *chunks[T]) reserve(n, chunkSize int) {
	if cap(c.last)-len(c.last) < n {
		c.full, c.last = append(c.full, c.last), make([]T, 0, max(n, chunkSize))
	}
}

func (c *chunks[T]) add(v T) {
	c.reserve(1, 2048)
	c.last = append(c.last, v)
}

func (c *chunks[T]) all() [][]T { return append(c.full, c.last) }
