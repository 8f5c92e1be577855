package textio_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/io/textio"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

func Example() {
	dir, err := os.MkdirTemp("", "textio")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.WriteFile(filepath.Join(dir, "in.txt"), []byte("mill\r\nrace"), 0o666); err != nil {
		log.Fatal(err)
	}

	p := sdk.NewPipeline()
	lines := textio.Read(p, filepath.Join(dir, "*.txt"))
	textio.Write(sdk.Map(lines, strings.ToUpper), filepath.Join(dir, "out"))
	if _, err := p.Run(context.Background(), direct.New()); err != nil {
		log.Fatal(err)
	}

	shards, _ := filepath.Glob(filepath.Join(dir, "out", "part-*"))
	for _, shard := range shards {
		text, _ := os.ReadFile(shard)
		fmt.Print(string(text))
	}
	// Unordered output:
	// MILL
	// RACE
}
