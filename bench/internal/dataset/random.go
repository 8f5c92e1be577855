package dataset

import (
	"math"
	"math/rand/v2"
)

// stream returns the i-th random stream of a purpose.
func stream(purpose, i int) *rand.Rand {
	return rand.New(rand.NewPCG(mix(uint64(purpose)+1), mix(uint64(i)+1)))
}

const (
	forText = iota
	forRows
	forOrders
	forPoints
	forEdges
)

// mix is a bijection that scatters numbers over all 64 bits.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// id turns an index into the id that the files hold.
func (s Spec) id(index int32) int64 {
	if s.Shape == Sparse {
		return int64(mix(uint64(index) + 1))
	}
	return int64(index)
}

// permutation returns 0 to n-1 in a random order.
func permutation(r *rand.Rand, n int) []int32 {
	p := make([]int32, n)
	for i := range p {
		j := r.IntN(i + 1)
		p[i] = p[j]
		p[j] = int32(i)
	}
	return p
}

// sortIndexes sorts numbers below n by counting them.
func sortIndexes(indexes []int32, n int) {
	counts := make([]int32, n)
	for _, v := range indexes {
		counts[v]++
	}
	out := indexes[:0]
	for v, c := range counts {
		for range c {
			out = append(out, int32(v))
		}
	}
}

// zipf draws rank i with a weight of (i+1)^-s, by Walker's alias method.
type zipf []struct {
	keep  uint32 // the slot's own share of 2^32
	alias int32
}

func newZipf(n int, s float64) zipf {
	weights := make([]float64, n)
	var total float64
	for i := range weights {
		weights[i] = math.Pow(float64(i+1), -s)
		total += weights[i]
	}
	z := make(zipf, n)
	var light, heavy []int32
	for i := range weights {
		z[i].alias = int32(i)
		if weights[i] *= float64(n) / total; weights[i] < 1 {
			light = append(light, int32(i))
		} else {
			heavy = append(heavy, int32(i))
		}
	}
	for len(light) > 0 && len(heavy) > 0 {
		l, h := light[len(light)-1], heavy[len(heavy)-1]
		light = light[:len(light)-1]
		z[l].keep, z[l].alias = uint32(weights[l]*(1<<32)), h
		if weights[h] -= 1 - weights[l]; weights[h] < 1 {
			light, heavy = append(light, h), heavy[:len(heavy)-1]
		}
	}
	return z
}

func (z zipf) draw(r *rand.Rand) int32 {
	u := r.Uint64()
	i := int32(u >> 32 * uint64(len(z)) >> 32)
	rank := z[i].alias
	if uint32(u) < z[i].keep {
		rank = i
	}
	return rank
}
