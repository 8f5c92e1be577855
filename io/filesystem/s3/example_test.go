package s3_test

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/io/filesystem"
	_ "github.com/millrace/millrace/io/filesystem/s3"
)

// With the import in place, any reader or writer takes s3:// URLs, as in
// textio.Read(p, "s3://logs/2026/**/*.gz").
func Example() {
	fsys, name, err := filesystem.Lookup(context.Background(), "s3://logs/2026")
	_, isStore := fsys.(filesystem.ObjectStore)
	fmt.Println(name, isStore, err)
	// Output: s3://logs/2026 true <nil>
}
