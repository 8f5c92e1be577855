package parquetio_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

// show runs a collection's pipeline and prints its elements.
func show[T any](c sdk.Collection[T]) {
	all := sdk.Collect(c)
	result, err := c.Pipeline().Run(context.Background(), direct.New())
	if err != nil {
		log.Fatal(err)
	}
	for element, err := range all.All(result) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%+v\n", element)
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck

	type Order struct {
		ID    int32   `parquet:"order_id"`
		Price float64 `parquet:"price,decimal=9.2"`
		Note  *string `parquet:"note"`
	}
	p := sdk.NewPipeline()
	parquetio.Write(sdk.Create(p, Order{ID: 1, Price: 9.99}, Order{ID: 2, Price: 20}), dir)
	if _, err := p.Run(context.Background(), direct.New()); err != nil {
		log.Print(err)
		return
	}

	// Only these two columns are decoded.
	type Sale struct {
		OrderID int64
		Price   string
	}
	show(parquetio.Read[Sale](sdk.NewPipeline(), dir))
	// Unordered output:
	// {OrderID:1 Price:9.99}
	// {OrderID:2 Price:20.00}
}

func ExampleReadWithRejects() {
	type Picky struct {
		ID   int64
		Home struct{ X int } // a null does not fit
	}
	_, rejects := parquetio.ReadWithRejects[Picky](sdk.NewPipeline(), "testdata/rows.parquet")
	early := rejects.Filter(func(r parquetio.Reject) bool { return r.Row <= 5 })
	show(sdk.Map(early, func(r parquetio.Reject) string { return fmt.Sprint(r.Column, " in row ", r.Row) }))
	// Unordered output:
	// home in row 1
	// home in row 2
}

func ExampleReadBatches() {
	batches := parquetio.ReadBatches(sdk.NewPipeline(), "testdata/rows.parquet", parquetio.Columns("ratio"))
	show(sdk.Map(batches, func(rec arrow.Record) (sum float32) {
		for _, v := range rec.Column(0).(*array.Float32).Float32Values() {
			sum += v
		}
		return sum
	}))
	// Output: 195
}
