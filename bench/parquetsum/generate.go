package main

import (
	"errors"
	"math/rand/v2"
	"os"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// generate writes two int64 columns of at least size bytes in all, and returns
// the sum of the second. It uses Arrow's writer, as ours would cut the row group.
func generate(path string, size int64) (total int64, err error) {
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{
		schema.NewInt64Node("key", parquet.Repetitions.Required, -1),
		schema.NewInt64Node("value", parquet.Repetitions.Required, -1),
	}, -1)
	if err != nil {
		return 0, err
	}
	out, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w := file.NewParquetWriter(out, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithDictionaryDefault(false), parquet.WithCompression(compress.Codecs.Snappy))))
	defer func() { err = errors.Join(err, w.Close()) }()
	group, rng, batch := w.AppendRowGroup(), rand.New(rand.NewPCG(1, 2)), make([]int64, 1<<16)
	for range root.NumFields() {
		column, err := group.NextColumn()
		if err != nil {
			return 0, err
		}
		total = 0
		for done := int64(0); done < size/2; done += 8 * int64(len(batch)) {
			// Random bits do not compress. Opposite pairs keep the sum in range.
			for i := 0; i < len(batch); i += 2 {
				large, small := rng.Int64N(1<<62), rng.Int64N(1<<32)
				batch[i], batch[i+1], total = large, small-large, total+small
			}
			if _, err := column.(*file.Int64ColumnChunkWriter).WriteBatch(batch, nil, nil); err != nil {
				return 0, err
			}
		}
	}
	return total, group.Close()
}
