package jsonio_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/io/jsonio"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

func run(p *sdk.Pipeline) *sdk.Result {
	result, err := p.Run(context.Background(), direct.New())
	if err != nil {
		log.Fatal(err)
	}
	return result
}

func ExampleRead() {
	type Order struct {
		ID     int
		Placed time.Time
		Coupon *string
	}
	p := sdk.NewPipeline()
	orders := sdk.Collect(jsonio.Read[Order](p, "testdata/orders.jsonl"))
	for order, err := range orders.All(run(p)) {
		fmt.Println(order.ID, order.Placed.Weekday(), order.Coupon != nil, err)
	}
	// Unordered output:
	// 1 Friday true <nil>
	// 2 Tuesday false <nil>
}

func ExampleReadWithRejects() {
	type Order struct {
		Items []struct {
			Price float64 `json:"price"`
		} `json:"items"`
	}
	p := sdk.NewPipeline()
	_, rejects := jsonio.ReadWithRejects[Order](p, "testdata/orders.jsonl")
	collected := sdk.Collect(rejects)
	for reject, err := range collected.All(run(p)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(reject)
	}
	// Output:
	// testdata/orders.jsonl:2:64: key "items[1].price": the key is missing (the tag option "optional" allows that)
}

func ExampleReadBatches() {
	p := sdk.NewPipeline()
	batches := sdk.Collect(jsonio.ReadBatches(p, "testdata/orders.jsonl"))
	for batch, err := range batches.All(run(p)) {
		if err != nil {
			log.Fatal(err)
		}
		for _, field := range batch.Schema().Fields() {
			fmt.Println(field.Name, field.Type.Name())
		}
	}
	// Output:
	// id int64
	// placed utf8
	// items list
	// coupon utf8
}

func ExampleWrite() {
	type Reading struct {
		Sensor string   `json:"sensor"`
		Value  *float64 `json:"value"`
	}
	dir, err := os.MkdirTemp("", "readings")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	p := sdk.NewPipeline()
	jsonio.Write(sdk.Create(p, Reading{Sensor: "roof"}), dir)
	run(p)

	text, _ := os.ReadFile(filepath.Join(dir, "part-00000.jsonl"))
	fmt.Print(string(text))
	// Output:
	// {"sensor":"roof","value":null}
}
