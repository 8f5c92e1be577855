package main

import (
	"math"
	"slices"
	"sync"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

func kMeans(f job.Flags) {
	var mu sync.Mutex
	var blocks [][]float64
	centres := make([][]float64, f.K)
	pq.Scan(f.Input, func(_ int, g *pq.Group) {
		ids, block := g.Int64s("id"), g.Lists("features")
		width := len(block) / len(ids)
		mu.Lock()
		defer mu.Unlock()
		blocks = append(blocks, block)
		for i, id := range ids {
			if id >= 0 && id < int64(f.K) {
				centres[id] = slices.Clone(block[i*width:][:width])
			}
		}
	})
	width := len(centres[0])
	for range f.Rounds {
		sums, counts := make([]float64, f.K*width), make([]int, f.K)
		job.Each(len(blocks), func(_, b int) {
			partSums, partCounts := make([]float64, f.K*width), make([]int, f.K)
			for point := range slices.Chunk(blocks[b], width) {
				c := nearest(centres, point)
				partCounts[c]++
				for d, x := range point {
					partSums[c*width+d] += x
				}
			}
			mu.Lock()
			defer mu.Unlock()
			for i, x := range partSums {
				sums[i] += x
			}
			for c, n := range partCounts {
				counts[c] += n
			}
		})
		for c, n := range counts {
			for d := 0; n > 0 && d < width; d++ {
				centres[c][d] = sums[c*width+d] / float64(n)
			}
		}
	}
	job.WriteCentres(f.Output, centres)
}

func nearest(centres [][]float64, point []float64) (best int) {
	least := math.Inf(1)
	for c, centre := range centres {
		var distance float64
		for d, x := range point {
			diff := x - centre[d]
			distance += diff * diff
		}
		if distance < least {
			best, least = c, distance
		}
	}
	return best
}
