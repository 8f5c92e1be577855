package dataset

import (
	"bufio"
	"os"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

const rowGroupRows = 122_880

// A column is nullable, as most writers make it, and holds no null.
type column struct {
	node       schema.Node
	dictionary bool
	// write writes rows lo to hi. It is called for each row group in order.
	write func(w file.ColumnChunkWriter, lo, hi int) error
}

// withDictionary encodes a column of few values by dictionary.
func (c column) withDictionary(on bool) column {
	c.dictionary = on
	return c
}

// levels repeats a pattern of definition or repetition levels for a row group.
func levels(pattern ...int16) []int16 {
	out := make([]int16, 0, rowGroupRows*len(pattern))
	for range rowGroupRows {
		out = append(out, pattern...)
	}
	return out
}

func intColumn(name string, value func(row int) int64) column {
	values, defined := make([]int64, rowGroupRows), levels(1)
	return column{
		node: schema.NewInt64Node(name, parquet.Repetitions.Optional, -1),
		write: func(w file.ColumnChunkWriter, lo, hi int) error {
			for row := lo; row < hi; row++ {
				values[row-lo] = value(row)
			}
			_, err := w.(*file.Int64ColumnChunkWriter).WriteBatch(values[:hi-lo], defined[:hi-lo], nil)
			return err
		},
	}
}

func textColumn(name string, appendValue func(b []byte, row int) []byte) column {
	values, defined := make([]parquet.ByteArray, rowGroupRows), levels(1)
	return column{
		node: schema.MustPrimitive(schema.NewPrimitiveNodeLogical(
			name, parquet.Repetitions.Optional, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)),
		write: func(w file.ColumnChunkWriter, lo, hi int) error {
			arena := make([]byte, 0, 24*(hi-lo))
			for row := lo; row < hi; row++ {
				start := len(arena)
				arena = appendValue(arena, row)
				values[row-lo] = arena[start:]
			}
			_, err := w.(*file.ByteArrayColumnChunkWriter).WriteBatch(values[:hi-lo], defined[:hi-lo], nil)
			return err
		},
	}
}

// listColumn is a list of width doubles in each row.
func listColumn(name string, values []float64, width int) column {
	def, rep := make([]int16, width), make([]int16, width)
	for i := range width {
		def[i], rep[i] = 3, int16(min(i, 1))
	}
	def, rep = levels(def...), levels(rep...)
	element := schema.NewFloat64Node("element", parquet.Repetitions.Optional, -1)
	list := schema.MustGroup(schema.NewGroupNode("list", parquet.Repetitions.Repeated, schema.FieldList{element}, -1))
	return column{
		node: schema.MustGroup(schema.NewGroupNodeLogical(
			name, parquet.Repetitions.Optional, schema.FieldList{list}, schema.NewListLogicalType(), -1)),
		write: func(w file.ColumnChunkWriter, lo, hi int) error {
			n := (hi - lo) * width
			_, err := w.(*file.Float64ColumnChunkWriter).WriteBatch(values[lo*width:hi*width], def[:n], rep[:n])
			return err
		},
	}
}

func writeParquet(path string, rows int, columns ...column) error {
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithDictionaryDefault(false),
	}
	var fields schema.FieldList
	for _, c := range columns {
		fields = append(fields, c.node)
		if c.dictionary {
			options = append(options, parquet.WithDictionaryFor(c.node.Name(), true))
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)
	if err != nil {
		return err
	}
	return create(path, func(f *os.File) error {
		out := bufio.NewWriter(f)
		w := file.NewParquetWriter(out, root, file.WithWriterProps(parquet.NewWriterProperties(options...)))
		for lo := 0; lo < rows; lo += rowGroupRows {
			group := w.AppendRowGroup()
			for _, c := range columns {
				chunk, err := group.NextColumn()
				if err != nil {
					return err
				}
				if err := c.write(chunk, lo, min(rows, lo+rowGroupRows)); err != nil {
					return err
				}
			}
			if err := group.Close(); err != nil {
				return err
			}
		}
		if err := w.Close(); err != nil {
			return err
		}
		return out.Flush()
	})
}
