package arrowipc

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
)

// BatchSize is the rows of a batch and an estimate of its decoded bytes.
type BatchSize struct{ Rows, Bytes int64 }

// Sizes reads the header of every batch, and estimates the size of some of its
// columns: fixed-width ones by their type, and the others by sharing out the
// stored bytes.
func (f *File) Sizes(ctx context.Context, columns []int) (sizes []BatchSize, err error) {
	defer guard(&err)
	var fixed, allFixed, varying, allVarying int64
	for i, field := range f.Schema.Fields() {
		width, varies := int64(0), int64(1)
		if t, ok := field.Type.(arrow.FixedWidthDataType); ok {
			width, varies = int64(max(t.Bytes(), 1)), 0
		}
		allFixed, allVarying = allFixed+width, allVarying+varies
		if slices.Contains(columns, i) {
			fixed, varying = fixed+width, varying+varies
		}
	}
	for offset := f.first; f.Stream || len(sizes) < len(f.batches); {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !f.Stream {
			offset = f.batches[len(sizes)]
		}
		meta, next, err := f.readMetadata(offset)
		if err != nil || meta == nil && f.Stream {
			return sizes, err
		}
		message := rootTable(meta)
		body := message.int64(3)
		if body < 0 || body > f.size-next {
			return nil, errTruncated
		}
		if offset = next + body; f.Stream && message.byte(1) == kindDictionary {
			continue
		}
		rows := message.child(2).int64(0)
		if message.byte(1) != kindBatch || rows < 0 || rows > maxRows {
			panic(errMetadata)
		}
		each := max((body-rows*allFixed)/max(allVarying, 1), 4*rows)
		sizes = append(sizes, BatchSize{rows, rows*fixed + varying*each})
	}
	return sizes, nil
}
