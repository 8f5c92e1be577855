package dataset

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/bench/internal/answer"
)

// tenants is the number of values of the integer in a struct key. Neither
// field alone tells two keys apart.
const tenants = 50

// appendName spells a string key, mostly of 10 to 17 bytes.
func appendName(b []byte, index int32) []byte {
	return appendWord(append(b, "user/"...), int(index), false)
}

func writeRows(dir string, s Spec) (answers, error) {
	r := stream(forRows, 0)
	rows, keys := s.size(20_000_000, 400), s.size(5_000_000, fewKeys)
	var index []int32
	if s.Shape == Distinct {
		keys, index = rows, permutation(r, rows)
	} else {
		if s.Shape == Few {
			keys = fewKeys
		}
		index = make([]int32, rows)
		for i := range index {
			index[i] = int32(r.IntN(keys))
		}
	}
	if s.Shape == Sorted {
		sortIndexes(index, keys)
	}

	a := &answer.Answer{Columns: []string{"key", "count", "sum"}}
	columns := []column{intColumn("key", func(row int) int64 { return s.id(index[row]) }).withDictionary(s.Shape == Few)}
	appendKey := func(b []byte, k int32) []byte { return answer.Int(b, s.id(k)) }
	var name []byte
	switch s.Shape {
	case String:
		columns[0] = textColumn("key", func(b []byte, row int) []byte { return appendName(b, index[row]) })
		appendKey = func(b []byte, k int32) []byte {
			name = appendName(name[:0], k)
			return answer.Text(b, name)
		}
	case Struct:
		a.Columns = slices.Insert(a.Columns, 0, "tenant")
		columns = []column{
			intColumn("tenant", func(row int) int64 { return int64(index[row] % tenants) }).withDictionary(true),
			textColumn("key", func(b []byte, row int) []byte { return appendName(b, index[row]/tenants) }),
		}
		appendKey = func(b []byte, k int32) []byte {
			name = appendName(name[:0], k/tenants)
			return answer.Text(answer.Int(b, int64(k%tenants)), name)
		}
	}

	value := func(row int) int64 { return int64(mix(uint64(row)+1) % 1_000_000) }
	totals := make([]struct{ count, sum int64 }, keys)
	for row, k := range index {
		totals[k].count++
		totals[k].sum += value(row)
	}
	var record []byte
	for k, t := range totals {
		if t.count > 0 {
			record = answer.Int(answer.Int(appendKey(record[:0], int32(k)), t.count), t.sum)
			a.Add(record)
		}
	}
	columns = append(columns, intColumn("value", value))
	return answers{"groupby": a}, writeParquet(filepath.Join(dir, "rows.parquet"), rows, columns...)
}

var regions = func() (names []string) {
	for _, land := range []string{"Africa", "America", "Asia", "Europe", "Oceania"} {
		for _, part := range []string{"North", "South", "East", "West", "Central"} {
			names = append(names, part+" "+land)
		}
	}
	return names
}()

func writeOrders(dir string, s Spec) (answers, error) {
	r := stream(forOrders, 0)
	orders, customers := s.size(20_000_000, 1000), s.size(2_000_000, fewKeys)
	if s.Shape == Few {
		customers = fewKeys
	}
	region := make([]uint8, customers)
	for i := range region {
		region[i] = uint8(r.IntN(len(regions)))
	}
	// Neither a customer's id nor its place in the file says how much it orders.
	byRank, inFile := permutation(r, customers), permutation(r, customers)
	rest := newZipf(customers-1, 0.8)
	buyer := make([]int32, orders)
	for i := range buyer {
		if r.IntN(10) >= 3 {
			buyer[i] = 1 + rest.draw(r)
		}
	}
	for i, rank := range buyer {
		buyer[i] = byRank[rank]
	}
	if s.Shape == Sorted {
		sortIndexes(buyer, customers)
		sortIndexes(inFile, customers)
	}

	amount := func(row int) int64 { return 1 + int64(mix(uint64(row)+1)%100_000) }
	totals := make([]struct{ orders, cents int64 }, len(regions))
	for row, c := range buyer {
		totals[region[c]].orders++
		totals[region[c]].cents += amount(row)
	}
	a := &answer.Answer{}
	for i, t := range totals {
		if t.orders > 0 {
			a.Add(fmt.Appendf(nil, "%s\t%d\t%d", regions[i], t.orders, t.cents))
		}
	}

	if err := writeParquet(filepath.Join(dir, "customers.parquet"), customers,
		intColumn("customer_id", func(row int) int64 { return s.id(inFile[row]) }),
		textColumn("region", func(b []byte, row int) []byte {
			return append(b, regions[region[inFile[row]]]...)
		}).withDictionary(true),
	); err != nil {
		return nil, err
	}
	return answers{"skewjoin": a}, writeParquet(filepath.Join(dir, "orders.parquet"), orders,
		intColumn("order_id", func(row int) int64 { return s.id(int32(row)) }),
		intColumn("customer_id", func(row int) int64 { return s.id(buyer[row]) }).withDictionary(s.Shape == Few),
		intColumn("amount_cents", amount),
	)
}
