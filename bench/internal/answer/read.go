package answer

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
)

// shards lists the part-* files of an output. Anything else must be hidden.
func shards(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		switch name := e.Name(); {
		case strings.HasPrefix(name, "part-"):
			paths = append(paths, filepath.Join(dir, name))
		case name[0] != '.' && name[0] != '_':
			return nil, fmt.Errorf("%s: %s is neither a part-* shard nor hidden", dir, name)
		}
	}
	return paths, nil
}

func (t *tally) readText(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	lines := bufio.NewScanner(f)
	lines.Buffer(make([]byte, 1<<16), 1<<24)
	for n := 1; lines.Scan(); n++ {
		if t.want.Width == 0 {
			t.got.Add(lines.Bytes())
		} else if err := t.floatLine(lines.Text()); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	return lines.Err()
}

// floatLine reads a key, a tab and comma-separated floats.
func (t *tally) floatLine(line string) error {
	head, rest, _ := strings.Cut(line, "\t")
	key, err := strconv.ParseInt(head, 10, 64)
	if err != nil {
		return err
	}
	var values []float64
	for field := range strings.SplitSeq(rest, ",") {
		v, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return err
		}
		values = append(values, v)
	}
	return t.floats(key, values)
}

// column is one column of a row group. Only the slice of its type is set.
type column struct {
	ints   []int64
	floats []float64
	texts  []parquet.ByteArray
}

func (t *tally) readParquet(path string) error {
	f, err := file.OpenParquetFile(path, false)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if n := f.MetaData().Schema.NumColumns(); n != len(t.want.Columns) {
		return fmt.Errorf("%d columns, want %v", n, t.want.Columns)
	}
	for g := range f.NumRowGroups() {
		group := f.RowGroup(g)
		if group.NumRows() == 0 {
			continue
		}
		columns := make([]column, len(t.want.Columns))
		for i, name := range t.want.Columns {
			if columns[i], err = readColumn(group, f.MetaData().Schema.ColumnIndexByName(name)); err != nil {
				return fmt.Errorf("column %q: %w", name, err)
			}
		}
		if err := t.rows(columns, int(group.NumRows())); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) rows(columns []column, n int) error {
	if t.want.Width > 0 {
		if columns[0].ints == nil || columns[1].floats == nil {
			return fmt.Errorf("columns %v are not an int64 and a double", t.want.Columns)
		}
		for i, key := range columns[0].ints {
			if err := t.floats(key, columns[1].floats[i:i+1]); err != nil {
				return err
			}
		}
		return nil
	}
	var record []byte
	for i := range n {
		record = record[:0]
		for j, c := range columns {
			switch {
			case c.ints != nil:
				record = Int(record, c.ints[i])
			case c.texts != nil:
				record = Text(record, c.texts[i])
			default:
				return fmt.Errorf("column %q holds doubles", t.want.Columns[j])
			}
		}
		t.got.Add(record)
	}
	return nil
}

func readColumn(group *file.RowGroupReader, index int) (c column, err error) {
	if index < 0 {
		return c, errors.New("missing")
	}
	r, err := group.Column(index)
	if err != nil {
		return c, err
	}
	switch r := r.(type) {
	case *file.Int64ColumnChunkReader:
		c.ints, err = readAll(r.ReadBatch, group.NumRows())
	case *file.Float64ColumnChunkReader:
		c.floats, err = readAll(r.ReadBatch, group.NumRows())
	case *file.ByteArrayColumnChunkReader:
		c.texts, err = readAll(r.ReadBatch, group.NumRows())
	default:
		err = fmt.Errorf("has the type %s", r.Type())
	}
	return c, err
}

func readAll[T any](read func(int64, []T, []int16, []int16) (int64, int, error), rows int64) ([]T, error) {
	values := make([]T, rows)
	_, n, err := read(rows, values, make([]int16, rows), nil)
	if err == nil && int64(n) != rows {
		err = fmt.Errorf("%d of %d values are null or missing", rows-int64(n), rows)
	}
	return values, err
}
