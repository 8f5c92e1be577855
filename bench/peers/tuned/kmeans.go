package main

import (
	"math"
	"slices"
	"sync"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

// lanes is how many centres a point is measured against at once. Their sums are
// independent, so the processor overlaps them.
const lanes = 8

func kMeans(f job.Flags) {
	var mu sync.Mutex
	var blocks [][]float64
	centres := make([][]float64, f.K)
	pq.Scan(f.Input, func(_ int, g *pq.Group) {
		ids, block := g.Int64s("id"), g.Lists("features")
		width := len(block) / len(ids)
		mu.Lock()
		defer mu.Unlock()
		blocks = slices.AppendSeq(blocks, slices.Chunk(block, 8192*width))
		for i, id := range ids {
			if id >= 0 && id < int64(f.K) {
				centres[id] = slices.Clone(block[i*width:][:width])
			}
		}
	})
	width := len(centres[0])
	for range f.Rounds {
		table := transpose(centres)
		// Each cluster has its sums, and then its count.
		totals := make([]float64, f.K*(width+1))
		job.Each(len(blocks), func(_, b int) {
			part := make([]float64, len(totals))
			for block := blocks[b]; len(block) > 0; block = block[width:] {
				point := block[:width]
				sums := part[nearest(table, point)*(width+1):][:width+1]
				for d, x := range point {
					sums[d] += x
				}
				sums[width]++
			}
			mu.Lock()
			defer mu.Unlock()
			for i, x := range part {
				totals[i] += x
			}
		})
		for c, centre := range centres {
			sums := totals[c*(width+1):]
			for d := 0; sums[width] > 0 && d < width; d++ {
				centre[d] = sums[d] / sums[width]
			}
		}
	}
	job.WriteCentres(f.Output, centres)
}

// transpose lays out each coordinate of a set of centres side by side. Spare
// lanes are infinitely far away.
func transpose(centres [][]float64) (table [][lanes]float64) {
	for set := range slices.Chunk(centres, lanes) {
		for d := range set[0] {
			var row [lanes]float64
			for lane := range row {
				if row[lane] = math.Inf(1); lane < len(set) {
					row[lane] = set[lane][d]
				}
			}
			table = append(table, row)
		}
	}
	return table
}

func nearest(table [][lanes]float64, point []float64) (best int) {
	// Distances are never negative, so their bits are in the same order as they
	// are, and comparing bits needs no branch.
	least := uint64(math.MaxUint64)
	for first := 0; len(table) > 0; first, table = first+lanes, table[len(point):] {
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		rows := table[:len(point)]
		for d, x := range point {
			c := &rows[d]
			s0 += (c[0] - x) * (c[0] - x)
			s1 += (c[1] - x) * (c[1] - x)
			s2 += (c[2] - x) * (c[2] - x)
			s3 += (c[3] - x) * (c[3] - x)
			s4 += (c[4] - x) * (c[4] - x)
			s5 += (c[5] - x) * (c[5] - x)
			s6 += (c[6] - x) * (c[6] - x)
			s7 += (c[7] - x) * (c[7] - x)
		}
		for lane, s := range &[lanes]float64{s0, s1, s2, s3, s4, s5, s6, s7} {
			if distance := math.Float64bits(s); distance < least {
				best, least = first+lane, distance
			}
		}
	}
	return best
}
