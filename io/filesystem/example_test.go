package filesystem_test

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/io/filesystem"
)

func ExampleLookup() {
	ctx := context.Background()
	fsys, name, err := filesystem.Lookup(ctx, "doc.go")
	if err != nil {
		fmt.Println(err)
		return
	}
	info, err := fsys.Stat(ctx, name)
	fmt.Println(info.Name, info.Kind == filesystem.Regular, err)

	_, _, err = filesystem.Lookup(ctx, "s3://logs/today")
	fmt.Println(err)
	// Output:
	// doc.go true <nil>
	// s3://logs/today: no file system serves s3://; add import _ "github.com/millrace/millrace/io/filesystem/s3"
}

func ExampleJoin() {
	fmt.Println(filesystem.Join("s3://logs/", "2026", "03.txt"))
	// Output: s3://logs/2026/03.txt
}
