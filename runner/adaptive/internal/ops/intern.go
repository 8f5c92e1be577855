package ops

import (
	"reflect"
	"unsafe"

	"github.com/millrace/millrace/core/graph"
)

// A table of internAbove rows is past the cache, and internKeys strings are well within it.
const (
	internAbove = 1 << 15
	internKeys  = 1 << 12
)

// intern makes equal strings share their bytes, in each field of the values that has
// few distinct ones. Reading such a field of a joined row then misses the cache no more.
func intern(t *graph.Type, values graph.Vector, batchRows int) error {
	if values.Len() < internAbove {
		return nil
	}
	text, err := graph.TypeOf[string]()
	if err != nil {
		return err
	}
	width, column := t.Go().Size(), new(graph.Slice[string])
	for _, offset := range fieldOffsets(t.Go(), 0, reflect.String) {
		x, shared := newIndex(text), new(graph.Slice[string])
		for lo := 0; lo < values.Len() && x.len() <= internKeys; lo += batchRows {
			column.SetLen(min(batchRows, values.Len()-lo))
			first := unsafe.Add(values.Addr(), uintptr(lo)*width+offset)
			for i := range column.Rows {
				column.Rows[i] = *(*string)(unsafe.Add(first, uintptr(i)*width))
			}
			ids, err := x.insert(graph.Batch{Keys: column, Values: column})
			if err == nil && x.len() > shared.Len() {
				err = x.keys(shared, 0, x.len())
			}
			if err != nil {
				return err
			}
			for i, id := range ids {
				*(*string)(unsafe.Add(first, uintptr(i)*width)) = shared.Rows[id]
			}
		}
	}
	return nil
}

// fieldOffsets lists where a value has parts of a kind, looking into structs.
func fieldOffsets(t reflect.Type, base uintptr, kind reflect.Kind) (offsets []uintptr) {
	if t.Kind() == kind {
		return []uintptr{base}
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			offsets = append(offsets, fieldOffsets(field.Type, base+field.Offset, kind)...)
		}
	}
	return offsets
}
