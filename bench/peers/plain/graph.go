package main

import (
	"slices"
	"sync"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

type edge struct{ src, dst int32 }

// readGraph numbers the nodes as it meets them. ids holds each one's id.
func readGraph(path string) (ids []int64, edges []edge) {
	var mu sync.Mutex
	numbers := map[int64]int32{}
	number := func(id int64) int32 {
		n, ok := numbers[id]
		if !ok {
			n = int32(len(ids))
			numbers[id], ids = n, append(ids, id)
		}
		return n
	}
	edges = make([]edge, 0, pq.Rows(path))
	pq.Scan(path, func(_ int, g *pq.Group) {
		src, dst := g.Int64s("src"), g.Int64s("dst")
		mu.Lock()
		defer mu.Unlock()
		for i := range src {
			edges = append(edges, edge{number(src[i]), number(dst[i])})
		}
	})
	return ids, edges
}

func pageRank(f job.Flags) {
	const damping = 0.85
	ids, edges := readGraph(f.Input)
	n := float64(len(ids))
	degree := make([]int32, len(ids))
	for _, e := range edges {
		degree[e.src]++
	}
	rank, share := slices.Repeat([]float64{1 / n}, len(ids)), make([]float64, len(ids))
	received := make([][]float64, job.Workers)
	for w := range received {
		received[w] = make([]float64, len(ids))
	}
	for range f.Rounds {
		var stranded float64
		for v, d := range degree {
			if d == 0 {
				stranded += rank[v]
			} else {
				share[v] = rank[v] / float64(d)
			}
		}
		job.Ranges(len(edges), func(w, lo, hi int) {
			mine := received[w]
			clear(mine)
			for _, e := range edges[lo:hi] {
				mine[e.dst] += share[e.src]
			}
		})
		for v := range rank {
			sum := stranded / n
			for _, part := range received {
				sum += part[v]
			}
			rank[v] = (1-damping)/n + damping*sum
		}
	}
	pq.WriteRanges(f.Output, len(ids), func(lo, hi int) []pq.Column {
		return []pq.Column{{Name: "node", Ints: ids[lo:hi]}, {Name: "rank", Floats: rank[lo:hi]}}
	})
}

func components(f job.Flags) {
	ids, edges := readGraph(f.Input)
	label := slices.Clone(ids)
	for changed := true; changed; {
		changed = false
		for _, e := range edges {
			if a, b := label[e.src], label[e.dst]; a != b {
				label[e.src], label[e.dst], changed = min(a, b), min(a, b), true
			}
		}
	}
	pq.WriteRanges(f.Output, len(ids), func(lo, hi int) []pq.Column {
		return []pq.Column{{Name: "node", Ints: ids[lo:hi]}, {Name: "component", Ints: label[lo:hi]}}
	})
}
