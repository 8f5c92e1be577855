package persistent_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/millrace/millrace/io/persistent"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// One run keeps a table, and a later one joins it on its key.
func Example() {
	ctx := context.Background()
	store, err := os.MkdirTemp("", "results")
	check(err)
	defer func() { check(os.RemoveAll(store)) }()

	type User struct {
		ID   int64
		Name string
	}
	p := sdk.NewPipeline()
	users := sdk.Create(p, User{1, "Ada"}, User{2, "Grace"})
	persistent.KeepKeyed(sdk.KeyBy(users, func(u User) int64 { return u.ID }), store, "users")
	_, err = p.Run(ctx, direct.New())
	check(err)

	p = sdk.NewPipeline()
	visitors := sdk.AsKeys(sdk.Create[int64](p, 2, 3))
	known := sdk.Collect(sdk.SemiJoin(persistent.ReadKeyed[int64, User](p, store, "users"), visitors).Values())
	result, err := p.Run(ctx, direct.New())
	check(err)
	fmt.Println(known.Slice(result))
	// Output: [{2 Grace}] <nil>
}

func ExampleList() {
	ctx := context.Background()
	store, err := os.MkdirTemp("", "results")
	check(err)
	defer func() { check(os.RemoveAll(store)) }()

	p := sdk.NewPipeline()
	persistent.Keep(sdk.Create(p, "fig", "pear"), store, "fruit")
	persistent.Keep(sdk.Create(p, 2, 3, 5), store, "primes")
	_, err = p.Run(ctx, direct.New())
	check(err)

	check(persistent.Drop(ctx, store, "fruit"))
	infos, err := persistent.List(ctx, store)
	check(err)
	for _, info := range infos {
		fmt.Println(info.Name, info.Rows, info.Value.Name)
	}
	// Output: primes 3 int
}
