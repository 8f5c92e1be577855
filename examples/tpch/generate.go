package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/sdk"
)

type customer struct {
	Key     int64  `parquet:"c_custkey"`
	Name    string `parquet:"c_name"`
	Segment string `parquet:"c_mktsegment"`
}

type order struct {
	Key      int64     `parquet:"o_orderkey"`
	Customer int64     `parquet:"o_custkey"`
	Total    float64   `parquet:"o_totalprice,decimal=15.2"`
	Date     time.Time `parquet:"o_orderdate,date"`
	Priority int32     `parquet:"o_shippriority"`
}

type lineItem struct {
	Order      int64     `parquet:"l_orderkey"`
	Quantity   float64   `parquet:"l_quantity,decimal=15.2"`
	Price      float64   `parquet:"l_extendedprice,decimal=15.2"`
	Discount   float64   `parquet:"l_discount,decimal=15.2"`
	Tax        float64   `parquet:"l_tax,decimal=15.2"`
	ReturnFlag string    `parquet:"l_returnflag"`
	Status     string    `parquet:"l_linestatus"`
	Shipped    time.Time `parquet:"l_shipdate,date"`
}

// purchase is an order with its items.
type purchase struct {
	Order order
	Items []lineItem
}

var segments = []string{"AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// generate writes the three tables. Each row follows from its key alone.
func generate(p *sdk.Pipeline, dir string, orders int64) {
	customers := customersFor(orders)
	purchases := sdk.Map(keys(p, orders), func(key int64) purchase { return newPurchase(key, customers) })
	parquetio.Write(sdk.Map(keys(p, customers), newCustomer), dir+"/customer")
	parquetio.Write(sdk.Map(purchases, func(p purchase) order { return p.Order }), dir+"/orders")
	parquetio.Write(sdk.Do(purchases, func(_ *sdk.Context, p purchase, emit func(lineItem)) error {
		for _, item := range p.Items {
			emit(item)
		}
		return nil
	}), dir+"/lineitem")
}

func customersFor(orders int64) int64 { return 1 + orders/10 }

// keys gives the numbers from 1 to n, made in parallel.
func keys(p *sdk.Pipeline, n int64) sdk.Collection[int64] {
	const chunk = 1000
	var starts []int64
	for start := int64(1); start <= n; start += chunk {
		starts = append(starts, start)
	}
	return sdk.FlatMap(sdk.Create(p, starts...), func(start int64) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			for key := start; key < start+chunk && key <= n; key++ {
				if !yield(key) {
					return
				}
			}
		}
	})
}

func newCustomer(key int64) customer {
	r := rand.New(rand.NewPCG(1, uint64(key)))
	return customer{key, fmt.Sprintf("Customer#%09d", key), segments[r.IntN(len(segments))]}
}

func newPurchase(key, customers int64) purchase {
	r, today := rand.New(rand.NewPCG(2, uint64(key))), date(1995, time.June, 17)
	o := order{Key: key, Customer: 1 + r.Int64N(customers), Date: date(1992, time.January, 1+r.IntN(2406))}
	items, total := make([]lineItem, 1+r.IntN(7)), int64(0)
	for i := range items {
		quantity, discount, tax := 1+r.Int64N(50), r.Int64N(11), r.Int64N(9)
		cents := quantity * (90_000 + r.Int64N(120_000))
		total += cents * (100 - discount) * (100 + tax) / 10_000
		item := lineItem{
			Order: key, Quantity: float64(quantity), Price: float64(cents) / 100, Discount: float64(discount) / 100, Tax: float64(tax) / 100,
			ReturnFlag: "N", Status: "F", Shipped: o.Date.AddDate(0, 0, 1+r.IntN(121)),
		}
		if item.Shipped.After(today) {
			item.Status = "O"
		} else if received := item.Shipped.AddDate(0, 0, 1+r.IntN(30)); !received.After(today) {
			item.ReturnFlag = []string{"A", "R"}[r.IntN(2)]
		}
		items[i] = item
	}
	o.Total = float64(total) / 100
	return purchase{o, items}
}
