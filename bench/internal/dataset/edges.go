package dataset

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/bench/internal/answer"
)

// PageRankRounds is the number of rounds of PageRank.
const PageRankRounds = 10

const (
	damping    = 0.85
	islandSize = 8
)

type edge struct{ src, dst int32 }

// writeEdges draws one large component, whose sources are uniform over nine
// tenths of its nodes and whose targets follow Zipf 0.6. One node in fifty
// lies on a small island, so that there are many components to tell apart.
func writeEdges(dir string, s Spec) (answers, error) {
	r := stream(forEdges, 0)
	nodes := s.size(1_000_000, 400)
	islands := nodes / 50 / islandSize
	mainland := nodes - islands*islandSize
	targets, name := newZipf(mainland, 0.6), permutation(r, nodes)
	edges := make([]edge, s.size(10_000_000, 4000))
	for i := range edges {
		if r.IntN(200) == 0 {
			first := mainland + r.IntN(islands)*islandSize
			edges[i] = edge{int32(first + r.IntN(islandSize)), int32(first + r.IntN(islandSize))}
			continue
		}
		src := r.IntN(mainland)
		for src%10 == 9 {
			src = r.IntN(mainland)
		}
		edges[i] = edge{int32(src), targets.draw(r)}
	}
	present := make([]bool, nodes)
	for i, e := range edges {
		e = edge{name[e.src], name[e.dst]}
		edges[i], present[e.src], present[e.dst] = e, true, true
	}
	if s.Shape == Sorted {
		slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.src, b.src), cmp.Compare(a.dst, b.dst)) })
	}
	var byID []int32
	for v, ok := range present {
		if ok {
			byID = append(byID, int32(v))
		}
	}
	slices.SortFunc(byID, func(a, b int32) int { return cmp.Compare(s.id(a), s.id(b)) })

	ranked := &answer.Answer{Columns: []string{"node", "rank"}}
	labelled := &answer.Answer{Columns: []string{"node", "component"}}
	rank, sets := pageRank(edges, byID, nodes), connect(edges, nodes)
	smallest := slices.Repeat([]int32{-1}, nodes)
	var record []byte
	for _, v := range byID {
		ranked.AddFloats(s.id(v), rank[v])
		root := sets.find(v)
		if smallest[root] < 0 {
			smallest[root] = v
		}
		record = answer.Int(answer.Int(record[:0], s.id(v)), s.id(smallest[root]))
		labelled.Add(record)
	}
	return answers{"pagerank": ranked, "components": labelled}, writeParquet(filepath.Join(dir, "edges.parquet"), len(edges),
		intColumn("src", func(row int) int64 { return s.id(edges[row].src) }),
		intColumn("dst", func(row int) int64 { return s.id(edges[row].dst) }),
	)
}

// pageRank ranks the nodes, which are some of the numbers below limit.
func pageRank(edges []edge, nodes []int32, limit int) []float64 {
	n := float64(len(nodes))
	degree, rank := make([]float64, limit), slices.Repeat([]float64{1 / n}, limit)
	for _, e := range edges {
		degree[e.src]++
	}
	for range PageRankRounds {
		received, stranded := make([]float64, limit), 0.0
		for _, e := range edges {
			received[e.dst] += rank[e.src] / degree[e.src]
		}
		for _, v := range nodes {
			if degree[v] == 0 {
				stranded += rank[v]
			}
		}
		for _, v := range nodes {
			rank[v] = (1-damping)/n + damping*(received[v]+stranded/n)
		}
	}
	return rank
}

// forest is a union-find structure: each node's parent.
type forest []int32

func connect(edges []edge, nodes int) forest {
	f := make(forest, nodes)
	for v := range f {
		f[v] = int32(v)
	}
	for _, e := range edges {
		a, b := f.find(e.src), f.find(e.dst)
		f[max(a, b)] = min(a, b)
	}
	return f
}

func (f forest) find(v int32) int32 {
	for f[v] != v {
		f[v] = f[f[v]]
		v = f[v]
	}
	return v
}
