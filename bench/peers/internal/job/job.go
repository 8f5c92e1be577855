// Package job is what the Go peers share: flags, goroutines and text output.
// Any error ends the program.
package job

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers is the number of goroutines that do the work.
var Workers = runtime.GOMAXPROCS(0)

// Flags are the flags of every workload.
type Flags struct {
	Input, Orders, Customers, Output, Key string
	K, Rounds                             int
}

// Main runs the workload that the first argument names.
func Main(workloads map[string]func(Flags)) {
	log.SetFlags(0)
	if len(os.Args) < 2 || workloads[os.Args[1]] == nil {
		log.Fatal("the first argument is wordcount, groupby, skewjoin, kmeans, pagerank or components")
	}
	var f Flags
	flag.StringVar(&f.Input, "input", "", "a Parquet file, or a glob of text files")
	flag.StringVar(&f.Orders, "orders", "", "the orders' Parquet file")
	flag.StringVar(&f.Customers, "customers", "", "the customers' Parquet file")
	flag.StringVar(&f.Output, "output", "", "a directory for the shards")
	flag.StringVar(&f.Key, "key", "int", "the type of the group-by's key: int, string or struct")
	flag.IntVar(&f.K, "k", 16, "the number of clusters")
	flag.IntVar(&f.Rounds, "rounds", 10, "the number of rounds")
	Check(flag.CommandLine.Parse(os.Args[2:]))
	Check(os.MkdirAll(f.Output, 0o755))
	workloads[os.Args[1]](f)
}

// Check ends the program on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must returns a value, or ends the program on an error.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Parallel calls f once for each worker, at the same time, and waits.
func Parallel(f func(worker int)) {
	var group sync.WaitGroup
	for w := range Workers {
		group.Go(func() { f(w) })
	}
	group.Wait()
}

// Each gives the items 0 to n-1 to whichever worker is free.
func Each(n int, f func(worker, item int)) {
	var next atomic.Int64
	Parallel(func(w int) {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			f(w, int(i))
		}
	})
}

// Ranges gives each worker an equal share of 0 to n-1.
func Ranges(n int, f func(worker, lo, hi int)) {
	Parallel(func(w int) { f(w, n*w/Workers, n*(w+1)/Workers) })
}

// Files expands a glob, which must match something.
func Files(pattern string) []string {
	paths := Must(filepath.Glob(pattern))
	if len(paths) == 0 {
		log.Fatalf("no file matches %s", pattern)
	}
	return paths
}

// WriteText writes one shard of text. It reports the errors of f's writes.
func WriteText(dir string, shard int, f func(*bufio.Writer)) {
	file := Must(os.Create(filepath.Join(dir, fmt.Sprintf("part-%05d.txt", shard))))
	out := bufio.NewWriterSize(file, 1<<18)
	f(out)
	Check(out.Flush())
	Check(file.Close())
}

// WriteCentres writes the result of k-means.
func WriteCentres(dir string, centres [][]float64) {
	WriteText(dir, 0, func(out *bufio.Writer) {
		for i, centre := range centres {
			_, _ = fmt.Fprint(out, i)
			separator := "\t"
			for _, x := range centre {
				_, _ = fmt.Fprint(out, separator, x)
				separator = ","
			}
			_ = out.WriteByte('\n')
		}
	})
}
