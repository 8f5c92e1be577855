package partitioning_test

import (
	"fmt"
	"log"

	"github.com/millrace/millrace/core/partitioning"
)

func ExamplePartitioner_Select() {
	channels := make([]int32, 5)
	if err := partitioning.Rebalance.Select(channels, partitioning.Rows{Task: 1}, 3); err != nil {
		log.Fatal(err)
	}
	fmt.Println(channels)
	// Output: [1 2 0 1 2]
}

func ExamplePartitioner_Convert() {
	p := partitioning.ForwardForConsecutiveHash
	fmt.Println("in a chain:", p.Convert(true))
	fmt.Println("between chains:", p.Convert(false))
	// Output:
	// in a chain: forward
	// between chains: hash
}

func ExampleParseResultType() {
	t, err := partitioning.ParseResultType("pipelined-bounded")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t, t.HasBackPressure(), t.IsReconnectable())
	// Output: PIPELINED_BOUNDED true false
}
