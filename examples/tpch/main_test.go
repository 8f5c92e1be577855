package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testOrders = 4500

// plain answers the queries with loops, in whole cents, as the program prints them.
func plain() (q1, q3, q18 []string) {
	hundredths := func(x float64) int64 { return int64(math.Round(100 * x)) }
	type ranked struct {
		score      int64
		day, print string
	}
	sums := map[string][6]int64{}
	var unshipped, large []ranked
	for key := int64(1); key <= testOrders; key++ {
		p := newPurchase(key, customersFor(testOrders))
		o, c, day := p.Order, newCustomer(p.Order.Customer), p.Order.Date.Format("2006-01-02")
		var revenue, quantity int64
		for _, l := range p.Items {
			shipped, net := l.Shipped.Format("2006-01-02"), hundredths(l.Price)*(100-hundredths(l.Discount))
			if group := l.ReturnFlag + "\t" + l.Status; shipped <= "1998-09-02" {
				s := sums[group]
				for i, v := range []int64{int64(l.Quantity), hundredths(l.Price), net, net * (100 + hundredths(l.Tax)), hundredths(l.Discount), 1} {
					s[i] += v
				}
				sums[group] = s
			}
			if quantity += int64(l.Quantity); shipped > "1995-03-15" {
				revenue += net
			}
		}
		if c.Segment == "BUILDING" && day < "1995-03-15" && revenue > 0 {
			unshipped = append(unshipped, ranked{revenue, day, fmt.Sprintf("%d\t%d.%04d\t%s\t0", key, revenue/1e4, revenue%1e4, day)})
		}
		if quantity > 200 {
			large = append(large, ranked{hundredths(o.Total), day, fmt.Sprintf("%s\t%d\t%d\t%s\t%.2f\t%d.00", c.Name, c.Key, key, day, o.Total, quantity)})
		}
	}
	for _, group := range slices.Sorted(maps.Keys(sums)) {
		s := sums[group]
		quantity, price, n := float64(s[0]), float64(s[1])/100, float64(s[5])
		q1 = append(q1, fmt.Sprintln(group, quantity, price, float64(s[2])/1e4, float64(s[3])/1e6, quantity/n, price/n, float64(s[4])/100/n, n))
	}
	best := func(rows []ranked, n int) (lines []string) {
		sort.SliceStable(rows, func(i, j int) bool {
			return rows[i].score > rows[j].score || rows[i].score == rows[j].score && rows[i].day < rows[j].day
		})
		for _, r := range rows[:n] {
			lines = append(lines, r.print)
		}
		return lines
	}
	return q1, best(unshipped, 10), best(large, 100)
}

func TestQueriesEqualPlainGo(t *testing.T) {
	q1, q3, q18 := plain()
	require.Len(t, q1, 4)
	for _, runner := range []string{"direct", "adaptive"} {
		t.Run(runner, func(t *testing.T) {
			dir := t.TempDir()
			tpch := func(args ...string) []string {
				var out strings.Builder
				require.NoError(t, run(t.Context(), append(args, "-data", dir, "-runner", runner), &out))
				return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
			}
			tpch("-generate", strconv.Itoa(testOrders))
			assert.Equal(t, q3, tpch("-query", "3"))
			assert.Equal(t, q18, tpch("-query", "18", "-quantity", "200"))
			assert.Empty(t, tpch("-query", "18", "-quantity", "350"))

			rows := tpch("-query", "1")
			require.Len(t, rows, len(q1))
			for i, row := range rows {
				got, want := strings.Fields(row), strings.Fields(q1[i])
				assert.Equal(t, want[:2], got[:2])
				assert.InDeltaSlice(t, numbers(t, want[2:]), numbers(t, got[2:]), 0.0051)
			}
		})
	}
}

func numbers(t *testing.T, texts []string) (all []float64) {
	for _, text := range texts {
		x, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		all = append(all, x)
	}
	return all
}

func TestMistakes(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), []string{"-data", t.TempDir(), "-query", "2"}, nil), "no query 2")
	assert.ErrorContains(t, run(t.Context(), []string{"-data", t.TempDir()}, nil), "lineitem")
}
