package dataset

import (
	"math"
	"path/filepath"

	"github.com/millrace/millrace/bench/internal/answer"
)

// The settings of k-means.
const (
	Clusters     = 16
	KMeansRounds = 20
	dimensions   = 16
)

// writePoints draws points from overlapping clouds, more of them than there are
// clusters, so that the centres still move in the last round.
func writePoints(dir string, s Spec) (answers, error) {
	r := stream(forPoints, 0)
	n := s.size(2_000_000, 200)
	var clouds [40][dimensions]float64
	for c := range clouds {
		for d := range dimensions {
			clouds[c][d] = 100 + 50*r.Float64()
		}
	}
	ids := permutation(r, n)
	points := make([]float64, 0, n*dimensions)
	var centres [Clusters][dimensions]float64
	for _, id := range ids {
		for _, mean := range &clouds[r.IntN(len(clouds))] {
			points = append(points, mean+20*r.NormFloat64())
		}
		if id < Clusters {
			copy(centres[id][:], points[len(points)-dimensions:])
		}
	}
	for range KMeansRounds {
		moveCentres(&centres, points)
	}
	a := &answer.Answer{}
	for c := range centres {
		a.AddFloats(int64(c), centres[c][:]...)
	}
	return answers{"kmeans": a}, writeParquet(filepath.Join(dir, "points.parquet"), n,
		intColumn("id", func(row int) int64 { return int64(ids[row]) }),
		listColumn("features", points, dimensions),
	)
}

func moveCentres(centres *[Clusters][dimensions]float64, points []float64) {
	var sums [Clusters][dimensions]float64
	var counts [Clusters]int
	for ; len(points) > 0; points = points[dimensions:] {
		p := (*[dimensions]float64)(points)
		best, least := 0, math.Inf(1)
		for c := range centres {
			var distance float64
			for d, x := range &centres[c] {
				distance += (p[d] - x) * (p[d] - x)
			}
			if distance < least {
				best, least = c, distance
			}
		}
		counts[best]++
		for d, x := range p {
			sums[best][d] += x
		}
	}
	for c, n := range counts {
		for d := 0; n > 0 && d < dimensions; d++ {
			centres[c][d] = sums[c][d] / float64(n)
		}
	}
}
