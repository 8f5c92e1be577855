package arrowio_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/io/arrowio"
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
	dir, err := os.MkdirTemp("", "readings")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck

	type Reading struct {
		Sensor string    `arrow:"sensor_name"`
		Values []float64 `arrow:"values"`
	}
	p := sdk.NewPipeline()
	readings := sdk.Create(p, Reading{"roof", []float64{1.5, 2}}, Reading{"cellar", nil})
	arrowio.Write(readings, dir, arrowio.Compression(arrowio.Zstd))
	if _, err := p.Run(context.Background(), direct.New()); err != nil {
		log.Print(err)
		return
	}

	show(arrowio.Read[Reading](sdk.NewPipeline(), dir))
	// Unordered output:
	// {Sensor:roof Values:[1.5 2]}
	// {Sensor:cellar Values:[]}
}

func ExampleReadBatches() {
	batches := arrowio.ReadBatches(sdk.NewPipeline(), "testdata/rows.arrows", arrowio.Columns("id", "name"))
	show(sdk.Map(batches, func(rec arrow.Record) string {
		return fmt.Sprint(rec.NumRows(), " rows of ", rec.Column(0).DataType(), " and ", rec.Column(1).DataType())
	}))
	// Output: 20 rows of int64 and utf8
}
