// Parquetsum shows that reading Parquet takes little memory however large the
// row groups are. With -generate it writes a file that is one row group, and
// with -input it sums a column of that file; both print the sum.
//
//	parquetsum -generate big.parquet
//	parquetsum -input big.parquet
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/millrace/millrace/io/parquetio"
	"github.com/millrace/millrace/runner"
	"github.com/millrace/millrace/sdk"
	"github.com/millrace/millrace/transforms"
)

var (
	output = flag.String("generate", "", "a file to write")
	size   = flag.Int64("mib", 2048, "its size in MiB")
	input  = flag.String("input", "", "a file whose int64 column \"value\" to sum")
	flags  = runner.AddFlags(flag.CommandLine)
)

func main() {
	flag.Parse()
	var total int64
	err := errors.New("give -generate or -input")
	if *output != "" {
		total, err = generate(*output, *size<<20)
	} else if *input != "" {
		total, err = sum(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "parquetsum:", err)
		os.Exit(1)
	}
	fmt.Printf("sum %d\npeak memory %d MiB\n", total, peakBytes()>>20)
}

func sum(ctx context.Context) (int64, error) {
	type row struct{ Value int64 }
	p := sdk.NewPipeline()
	values := sdk.Map(parquetio.Read[row](p, *input), func(r row) int64 { return r.Value })
	total := sdk.Collect(transforms.Sum(values))
	result, err := flags.Run(ctx, p)
	if err != nil {
		return 0, err
	}
	return total.One(result)
}

// peakBytes is the peak resident size on Linux, and elsewhere all the memory
// that the Go runtime has asked for.
func peakBytes() uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	for line := range strings.Lines(string(status)) {
		var kib uint64
		if _, err := fmt.Sscanf(line, "VmHWM: %d", &kib); err == nil {
			return kib << 10
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys
}
