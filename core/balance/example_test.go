package balance_test

import (
	"fmt"
	"log"

	"github.com/millrace/millrace/core/balance"
)

// Light columns are merged until a task holds about BytesPerTask.
func ExampleCompute() {
	inputs := []balance.Input{{
		Bytes:              [][]int64{{10, 20, 50, 5}, {10, 20, 40, 5}},
		InterKeyCorrelated: true,
		IntraKeyCorrelated: true,
	}}
	plan, err := balance.Compute(inputs, balance.Config{BytesPerTask: 100, MinParallelism: 1, MaxParallelism: 8})
	if err != nil {
		log.Fatal(err)
	}
	for t, task := range plan.Tasks {
		fmt.Println("task", t, "reads subpartitions", task[0][0].Subpartitions)
	}
	// Output:
	// task 0 reads subpartitions {0 1}
	// task 1 reads subpartitions {2 3}
}

// In a left join the left side may be cut. Its first column is hot here.
func ExampleRefine() {
	inputs := []balance.Input{
		{Side: 1, InterKeyCorrelated: true, Bytes: [][]int64{{90, 10, 10}, {90, 10, 10}}},
		{Side: 2, InterKeyCorrelated: true, IntraKeyCorrelated: true, Bytes: [][]int64{{5, 5, 5}}},
	}
	cfg := balance.Config{SkewedFactor: 4, BytesPerTask: 100, MinParallelism: 2, MaxParallelism: 2}
	flink, err := balance.Compute(inputs, cfg)
	if err != nil {
		log.Fatal(err)
	}
	refined, err := balance.Refine(inputs, cfg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(flink.Loads(inputs), refined.Loads(inputs), refined.Validate(inputs, cfg))
	// Output: [95 145] [120 120] <nil>
}
