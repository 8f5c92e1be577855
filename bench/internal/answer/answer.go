// Package answer holds the right result of a workload, and checks a program's
// output against it. It reads Parquet with Arrow's library, not with ours.
package answer

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// Tolerance is the greatest relative error allowed in a float.
const Tolerance = 1e-9

// Answer is the right output of a workload. Exact records are kept as a count
// and a digest that ignores order. Records with floats are kept whole.
type Answer struct {
	// Columns names the columns of a Parquet output. It is nil for text.
	Columns []string
	Records int64
	Digest  [2]uint64

	// Keys is sorted, and each key has Width values in Floats.
	Keys   []int64
	Floats []float64
	Width  int
}

// Add counts an exact record: a line of text without its newline, or the
// fields of a Parquet row as [Int] and [Text] encode them.
func (a *Answer) Add(record []byte) {
	h := xxh3.Hash128(record)
	a.Records++
	a.Digest[0] += h.Lo
	a.Digest[1] += h.Hi
}

// AddFloats adds a record of floats. Keys must come in rising order.
func (a *Answer) AddFloats(key int64, values ...float64) {
	a.Records++
	a.Keys = append(a.Keys, key)
	a.Floats = append(a.Floats, values...)
	a.Width = len(values)
}

// Int appends an integer field to a record.
func Int(record []byte, v int64) []byte {
	return binary.LittleEndian.AppendUint64(record, uint64(v))
}

// Text appends a string field to a record.
func Text(record, v []byte) []byte {
	return append(Int(record, int64(len(v))), v...)
}

// Check returns an error unless the shards in dir hold the answer and nothing else.
func (a *Answer) Check(dir string) error {
	paths, err := shards(dir)
	if err != nil {
		return err
	}
	t := &tally{want: a, seen: make([]bool, len(a.Keys))}
	read := t.readParquet
	if a.Columns == nil {
		read = t.readText
	}
	for _, path := range paths {
		if err := read(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if t.got.Records != a.Records {
		return fmt.Errorf("%s: %d records, want %d", dir, t.got.Records, a.Records)
	}
	if t.got.Digest != a.Digest {
		return fmt.Errorf("%s: the right number of records, but at least one is wrong", dir)
	}
	return nil
}

// tally is what has been read of an output so far.
type tally struct {
	want *Answer
	got  Answer
	seen []bool
}

func (t *tally) floats(key int64, values []float64) error {
	i, ok := slices.BinarySearch(t.want.Keys, key)
	switch {
	case !ok:
		return fmt.Errorf("key %d is not in the answer", key)
	case t.seen[i]:
		return fmt.Errorf("key %d comes twice", key)
	case len(values) != t.want.Width:
		return fmt.Errorf("key %d has %d values, want %d", key, len(values), t.want.Width)
	}
	t.seen[i] = true
	t.got.Records++
	for j, got := range values {
		want := t.want.Floats[i*t.want.Width+j]
		if math.IsNaN(got) || math.Abs(got-want) > Tolerance*math.Abs(want) {
			return fmt.Errorf("key %d has the value %v, want %v", key, got, want)
		}
	}
	return nil
}
