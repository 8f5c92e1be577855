package arrowbind

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// Encoder gathers structs into records, whose memory it reuses.
type Encoder[T any] struct {
	schema            *arrow.Schema
	root              *builder
	maxRows, maxBytes int
	step              int // rows to add before looking at the size again
}

// NewEncoder returns an encoder that cuts a record at about the given size.
func NewEncoder[T any](tag string, maxRows, maxBytes int) (*Encoder[T], error) {
	root, err := compiler{tag: tag}.structure(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	schema := arrow.NewSchema(root.dt.(*arrow.StructType).Fields(), nil)
	return &Encoder[T]{schema: schema, root: root, maxRows: maxRows, maxBytes: maxBytes, step: 1}, nil
}

// Schema returns the schema of the records.
func (e *Encoder[T]) Schema() *arrow.Schema { return e.schema }

// Write adds rows, and passes each full record to emit, which must not keep it.
func (e *Encoder[T]) Write(rows []T, emit func(arrow.Record) error) error {
	for len(rows) > 0 {
		n := min(len(rows), e.step, e.maxRows-e.root.length)
		before := e.root.bytes()
		if err := e.root.append(unsafe.Pointer(&rows[0]), unsafe.Sizeof(rows[0]), n); err != nil {
			return fmt.Errorf("column %w", err)
		}
		rows = rows[n:]
		after := e.root.bytes()
		e.step = max(min(2*e.step, 1024, (256<<10)/((after-before)/n+1)), 1)
		if e.root.length == e.maxRows || after >= e.maxBytes {
			if err := e.Flush(emit); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush passes on the rows that do not fill a record.
func (e *Encoder[T]) Flush(emit func(arrow.Record) error) error {
	if e.root.length == 0 {
		return nil
	}
	defer e.root.reset()
	columns := make([]arrow.Array, len(e.root.kids))
	for i, kid := range e.root.kids {
		columns[i] = array.MakeFromData(kid.data())
	}
	return emit(array.NewRecord(e.schema, columns, int64(e.root.length)))
}
