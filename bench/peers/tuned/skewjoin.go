package main

import (
	"bufio"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

// A customer is a slot of 12 bytes. Regions count from 1, and 0 is an empty slot.
type customer struct{ lo, hi, region uint32 }

func (c *customer) id() int64 { return int64(c.hi)<<32 | int64(c.lo) }

// customers is a linear-probing table that all workers fill at once. Like the
// plain program, it takes customer_id to be the table's primary key.
type customers []customer

// load touches the first slot of each id, so that the cache misses overlap.
//
//go:noinline
func (t customers) load(ids []int64, homes *[batch]uint64) (sum uint32) {
	for i, id := range ids {
		homes[i] = hashInt(id) & uint64(len(t)-1)
		sum += atomic.LoadUint32(&t[homes[i]].region)
	}
	return sum
}

func readCustomers(path string) (customers, map[string]uint32) {
	table, regions := make(customers, slotsFor(pq.Rows(path))), map[string]uint32{}
	mask := uint64(len(table) - 1)
	var mu sync.Mutex
	pq.Scan(path, func(_ int, g *pq.Group) {
		ids, names, known := g.Int64s("customer_id"), g.Texts("region"), map[string]uint32{}
		var homes [batch]uint64
		for i, id := range ids {
			if i%batch == 0 {
				table.load(ids[i:min(len(ids), i+batch)], &homes)
			}
			region := known[string(names[i])]
			if region == 0 {
				name := string(names[i])
				mu.Lock()
				if regions[name] == 0 {
					regions[name] = uint32(len(regions) + 1)
				}
				region, known[name] = regions[name], regions[name]
				mu.Unlock()
			}
			at := homes[i%batch]
			for atomic.LoadUint32(&table[at].region) != 0 || !atomic.CompareAndSwapUint32(&table[at].region, 0, region) {
				at = (at + 1) & mask
			}
			table[at].lo, table[at].hi = uint32(id), uint32(id>>32)
		}
	})
	return table, regions
}

func skewJoin(f job.Flags) {
	table, regions := readCustomers(f.Customers)
	mask := uint64(len(table) - 1)
	// Total 0 gathers the orders with no customer.
	type total struct{ orders, cents int64 }
	totals := make([]total, len(regions)+1)
	var mu sync.Mutex
	pq.Scan(f.Orders, func(_ int, g *pq.Group) {
		ids, amounts, part := g.Int64s("customer_id"), g.Int64s("amount_cents"), make([]total, len(totals))
		var homes [batch]uint64
		for lo := 0; lo < len(ids); lo += batch {
			some := ids[lo:min(len(ids), lo+batch)]
			table.load(some, &homes)
			for i, id := range some {
				at := homes[i]
				for table[at].id() != id && table[at].region != 0 {
					at = (at + 1) & mask
				}
				t := &part[table[at].region]
				t.orders++
				t.cents += amounts[lo+i]
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for r, t := range part {
			totals[r].orders += t.orders
			totals[r].cents += t.cents
		}
	})
	job.WriteText(f.Output, 0, func(out *bufio.Writer) {
		for name, r := range regions {
			if t := totals[r]; t.orders > 0 {
				_, _ = fmt.Fprintf(out, "%s\t%d\t%d\n", name, t.orders, t.cents)
			}
		}
	})
}
