// Package pq reads and writes Parquet a column at a time, through Arrow's
// low-level readers and writers. Any error ends the program.
package pq

import (
	"log"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"

	"github.com/millrace/millrace/bench/peers/internal/job"
)

// Group is a row group. A column that it returns is overwritten by the worker's
// next group.
type Group struct {
	file   *file.Reader
	group  *file.RowGroupReader
	pages  arena
	levels []int16
	ints   map[string][]int64
	texts  []parquet.ByteArray
}

// Rows returns the number of rows in a file.
func Rows(path string) int {
	f := job.Must(file.OpenParquetFile(path, false))
	n := f.NumRows()
	job.Check(f.Close())
	return int(n)
}

// Scan gives each row group of a file to whichever worker is free.
func Scan(path string, f func(worker int, g *Group)) {
	groups := make([]*Group, job.Workers)
	job.Parallel(func(w int) {
		g := &Group{ints: map[string][]int64{}}
		props := parquet.NewReaderProperties(&g.pages)
		props.BufferedStreamEnabled = true
		g.file = job.Must(file.OpenParquetFile(path, false, file.WithReadProps(props)))
		groups[w] = g
	})
	job.Each(groups[0].file.NumRowGroups(), func(w, i int) {
		g := groups[w]
		g.group, g.pages.used = g.file.RowGroup(i), 0
		f(w, g)
	})
	for _, g := range groups {
		job.Check(g.file.Close())
	}
}

// Int64s returns a column of integers.
func (g *Group) Int64s(name string) []int64 {
	r, n := column[*file.Int64ColumnChunkReader](g, name)
	g.ints[name] = read(g, name, r.ReadBatch, g.ints[name], n)
	return g.ints[name]
}

// Texts returns a column of strings, which the next call overwrites.
func (g *Group) Texts(name string) []parquet.ByteArray {
	r, n := column[*file.ByteArrayColumnChunkReader](g, name)
	g.texts = read(g, name, r.ReadBatch, g.texts, n)
	return g.texts
}

// Lists returns the doubles of a column of equally long lists, in a new slice.
func (g *Group) Lists(name string) []float64 {
	r, n := column[*file.Float64ColumnChunkReader](g, name)
	return read(g, name, r.ReadBatch, nil, n)
}

func column[R any](g *Group, name string) (reader R, values int) {
	schema := g.file.MetaData().Schema
	for i := range schema.NumColumns() {
		if top, _, _ := strings.Cut(schema.Column(i).Path(), "."); top == name {
			if r, ok := job.Must(g.group.Column(i)).(R); ok {
				return r, int(job.Must(g.group.MetaData().ColumnChunk(i)).NumValues())
			}
		}
	}
	log.Fatalf("no column %q of the expected type", name)
	return reader, 0
}

func read[T any](g *Group, name string, batch func(int64, []T, []int16, []int16) (int64, int, error), into []T, n int) []T {
	into, g.levels = slices.Grow(into[:0], n)[:n], slices.Grow(g.levels[:0], n)[:n]
	_, got, err := batch(int64(n), into, g.levels, nil)
	job.Check(err)
	if got != n {
		log.Fatalf("column %q has nulls", name)
	}
	return into
}

// arena gives Arrow the same page buffers again for each row group.
type arena struct {
	buffers [][]byte
	used    int
}

func (a *arena) Allocate(size int) []byte {
	if a.used == len(a.buffers) {
		a.buffers = append(a.buffers, nil)
	}
	b := &a.buffers[a.used]
	a.used++
	if len(*b) < size {
		*b = memory.DefaultAllocator.Allocate(size)
	}
	return (*b)[:size:size]
}

func (a *arena) Reallocate(size int, b []byte) []byte {
	grown := a.Allocate(size)
	copy(grown, b)
	return grown
}

func (a *arena) Free([]byte) {}
