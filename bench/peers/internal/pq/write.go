package pq

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/millrace/millrace/bench/peers/internal/job"
)

// Column is a named column of values. One of the slices is set.
type Column struct {
	Name   string
	Ints   []int64
	Floats []float64
	Texts  []parquet.ByteArray
}

// Writer writes a shard: snappy, with no dictionaries and no statistics, which
// is the library's quickest setting that still compresses.
type Writer struct {
	path string
	file *file.Writer
}

// NewWriter returns a writer whose file is made by its first Write.
func NewWriter(dir string, shard int) *Writer {
	return &Writer{path: filepath.Join(dir, fmt.Sprintf("part-%05d.parquet", shard))}
}

// Write writes a row group, unless it is empty.
func (w *Writer) Write(columns ...Column) {
	if c := columns[0]; len(c.Ints)+len(c.Floats)+len(c.Texts) == 0 {
		return
	}
	if w.file == nil {
		w.create(columns)
	}
	group := w.file.AppendRowGroup()
	for _, c := range columns {
		switch chunk := job.Must(group.NextColumn()).(type) {
		case *file.Int64ColumnChunkWriter:
			job.Must(chunk.WriteBatch(c.Ints, nil, nil))
		case *file.Float64ColumnChunkWriter:
			job.Must(chunk.WriteBatch(c.Floats, nil, nil))
		case *file.ByteArrayColumnChunkWriter:
			job.Must(chunk.WriteBatch(c.Texts, nil, nil))
		}
	}
	job.Check(group.Close())
}

func (w *Writer) create(columns []Column) {
	required := parquet.Repetitions.Required
	var fields schema.FieldList
	for _, c := range columns {
		switch {
		case c.Ints != nil:
			fields = append(fields, schema.NewInt64Node(c.Name, required, -1))
		case c.Floats != nil:
			fields = append(fields, schema.NewFloat64Node(c.Name, required, -1))
		default:
			fields = append(fields, job.Must(schema.NewPrimitiveNodeLogical(
				c.Name, required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)))
		}
	}
	props := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	root := job.Must(schema.NewGroupNode("schema", required, fields, -1))
	w.file = file.NewParquetWriter(job.Must(os.Create(w.path)), root, file.WithWriterProps(props))
}

// Close finishes the file.
func (w *Writer) Close() {
	if w.file != nil {
		job.Check(w.file.Close())
	}
}

// WriteRanges writes n rows, a shard for each worker. columns gives rows lo to hi.
func WriteRanges(dir string, n int, columns func(lo, hi int) []Column) {
	const groupRows = 122_880
	job.Ranges(n, func(w, lo, hi int) {
		out := NewWriter(dir, w)
		for ; lo < hi; lo += groupRows {
			out.Write(columns(lo, min(hi, lo+groupRows))...)
		}
		out.Close()
	})
}
