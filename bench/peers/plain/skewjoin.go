package main

import (
	"bufio"
	"fmt"
	"sync"

	"github.com/millrace/millrace/bench/peers/internal/job"
	"github.com/millrace/millrace/bench/peers/internal/pq"
)

func skewJoin(f job.Flags) {
	var mu sync.Mutex
	regions := map[string]int{}
	regionOf := make(map[int64]int, pq.Rows(f.Customers))
	pq.Scan(f.Customers, func(_ int, g *pq.Group) {
		ids, names := g.Int64s("customer_id"), g.Texts("region")
		mu.Lock()
		defer mu.Unlock()
		for i, id := range ids {
			r, ok := regions[string(names[i])]
			if !ok {
				r = len(regions)
				regions[string(names[i])] = r
			}
			regionOf[id] = r
		}
	})

	totals := make([]total, len(regions))
	pq.Scan(f.Orders, func(_ int, g *pq.Group) {
		part, amounts := make([]total, len(regions)), g.Int64s("amount_cents")
		for i, id := range g.Int64s("customer_id") {
			if r, ok := regionOf[id]; ok {
				part[r].count++
				part[r].sum += amounts[i]
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for r, t := range part {
			totals[r].count += t.count
			totals[r].sum += t.sum
		}
	})
	job.WriteText(f.Output, 0, func(out *bufio.Writer) {
		for name, r := range regions {
			if t := totals[r]; t.count > 0 {
				_, _ = fmt.Fprintf(out, "%s\t%d\t%d\n", name, t.count, t.sum)
			}
		}
	})
}
