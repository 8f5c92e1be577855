package main

import (
	"hash/maphash"
	"log"
	"sync"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

type total struct{ count, sum int64 }

type tenantKey struct {
	tenant int64
	name   string
}

func groupBy(f job.Flags) {
	switch f.Key {
	case "int":
		aggregate(f, func(g *pq.Group) []int64 { return g.Int64s("key") },
			func(keys []int64) []pq.Column { return []pq.Column{{Name: "key", Ints: keys}} })
	case "string":
		aggregate(f, func(g *pq.Group) []string {
			names := g.Texts("key")
			keys := make([]string, len(names))
			for i, name := range names {
				keys[i] = string(name)
			}
			return keys
		}, func(keys []string) []pq.Column {
			names := pq.Column{Name: "key"}
			for _, k := range keys {
				names.Texts = append(names.Texts, []byte(k))
			}
			return []pq.Column{names}
		})
	case "struct":
		aggregate(f, func(g *pq.Group) []tenantKey {
			tenants, names := g.Int64s("tenant"), g.Texts("key")
			keys := make([]tenantKey, len(names))
			for i, name := range names {
				keys[i] = tenantKey{tenants[i], string(name)}
			}
			return keys
		}, func(keys []tenantKey) []pq.Column {
			tenants, names := pq.Column{Name: "tenant"}, pq.Column{Name: "key"}
			for _, k := range keys {
				tenants.Ints, names.Texts = append(tenants.Ints, k.tenant), append(names.Texts, []byte(k.name))
			}
			return []pq.Column{tenants, names}
		})
	default:
		log.Fatalf("-key is %q, not int, string or struct", f.Key)
	}
}

// aggregate keeps the totals in a sharded map, and locks each shard once for
// each row group.
func aggregate[K comparable](f job.Flags, read func(*pq.Group) []K, columns func([]K) []pq.Column) {
	type row struct {
		key   K
		value int64
	}
	const shardCount = 32
	var shards [shardCount]struct {
		sync.Mutex
		totals map[K]total
	}
	for i := range shards {
		shards[i].totals = map[K]total{}
	}
	seed := maphash.MakeSeed()
	pending := make([][shardCount][]row, job.Workers)
	pq.Scan(f.Input, func(w int, g *pq.Group) {
		mine, values := &pending[w], g.Int64s("value")
		for i, key := range read(g) {
			s := maphash.Comparable(seed, key) % shardCount
			mine[s] = append(mine[s], row{key, values[i]})
		}
		for i := range shardCount {
			s := (i + w*shardCount/job.Workers) % shardCount
			shard := &shards[s]
			shard.Lock()
			for _, r := range mine[s] {
				t := shard.totals[r.key]
				shard.totals[r.key] = total{t.count + 1, t.sum + r.value}
			}
			shard.Unlock()
			mine[s] = mine[s][:0]
		}
	})
	job.Ranges(shardCount, func(w, lo, hi int) {
		out := pq.NewWriter(f.Output, w)
		var keys []K
		var counts, sums []int64
		for s := lo; s < hi; s++ {
			keys, counts, sums = keys[:0], counts[:0], sums[:0]
			for key, t := range shards[s].totals {
				keys, counts, sums = append(keys, key), append(counts, t.count), append(sums, t.sum)
			}
			shards[s].totals = nil
			out.Write(append(columns(keys), pq.Column{Name: "count", Ints: counts}, pq.Column{Name: "sum", Ints: sums})...)
		}
		out.Close()
	})
}
