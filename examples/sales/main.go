// Sales totals the paid rows of CSV files by region and month. Each output line
// has the region, the month, the quantity and the revenue, separated by tabs.
//
//	go run ./examples/sales -input examples/sales/sales.csv -output totals
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"golang.org/x/text/unicode/norm"

	"github.com/millrace/millrace/internal/anytable/textflags"
	"github.com/millrace/millrace/io/csvio"
	"github.com/millrace/millrace/io/textio"
	"github.com/millrace/millrace/runner"
	"github.com/millrace/millrace/sdk"
)

// Sale is one row of the input.
type Sale struct {
	Date     time.Time `csv:"date"`
	Region   string    `csv:"region"`
	Product  string    `csv:"product"`
	Quantity int64     `csv:"quantity"`
	Price    float64   `csv:"price"`
	Paid     bool      `csv:"paid"`
}

type group struct {
	Region string
	Year   int
	Month  time.Month
}

// total holds whole numbers, whose sums do not depend on the order of adding.
type total struct{ Quantity, Millionths decimal128.Num }

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sales:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet("sales", flag.ExitOnError)
	input := fs.String("input", "", "a CSV file, a directory or a glob")
	output := fs.String("output", "", "a directory for the totals")
	options, flags := textflags.Add(fs), runner.AddFlags(fs)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *input == "" || *output == "" {
		return errors.New("-input and -output are required")
	}

	p := sdk.NewPipeline()
	paid := csvio.Read[Sale](p, *input, append(options.CSV, csvio.TrimSpace(true))...).Filter(func(s Sale) bool { return s.Paid })
	totals := sdk.FromPairs(sdk.Do(paid, price).Named("Price")).Reduce(func(a, b total) total {
		return total{a.Quantity.Add(b.Quantity), a.Millionths.Add(b.Millionths)}
	})
	textio.Write(sdk.MapPairs(totals, format), *output)
	_, err := flags.Run(ctx, p)
	return textflags.WithHint(err)
}

func price(_ *sdk.Context, s Sale, emit func(sdk.KV[group, total])) error {
	if math.IsNaN(s.Price) || math.Abs(s.Price*float64(s.Quantity)) > 1e18 || math.Abs(s.Price) > 1e12 {
		return sdk.Final(fmt.Errorf("%q on %s: the price %v is not an amount of money", s.Product, s.Date.Format(time.DateOnly), s.Price))
	}
	// One region may be typed with other spacing, in full-width letters or with
	// its accents apart. Any other difference, even of case, is another region.
	region := norm.NFKC.String(strings.Join(strings.Fields(s.Region), " "))
	quantity, each := decimal128.FromI64(s.Quantity), decimal128.FromI64(int64(math.Round(s.Price*1e6)))
	emit(sdk.KV[group, total]{Key: group{region, s.Date.Year(), s.Date.Month()}, Value: total{quantity, quantity.Mul(each)}})
	return nil
}

func format(g group, t total) string {
	cents := t.Millionths.ReduceScaleBy(4, true)
	return fmt.Sprintf("%s\t%04d-%02d\t%s\t%s", g.Region, g.Year, g.Month, t.Quantity.BigInt(), cents.ToString(2))
}
