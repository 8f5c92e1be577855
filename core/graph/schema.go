package graph

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// Schema is the element type of a collection. Key is nil unless it is keyed.
type Schema struct {
	Key   *Type `json:"key,omitempty"`
	Value *Type `json:"value"`
}

// New returns an empty batch.
func (s Schema) New() Batch {
	b := Batch{Values: s.Value.New()}
	if s.Key != nil {
		b.Keys = s.Key.New()
	}
	return b
}

// Size returns the bytes that a batch holds.
func (s Schema) Size(b Batch) int {
	if s.Key == nil {
		return s.Value.Size(b.Values)
	}
	return s.Key.Size(b.Keys) + s.Value.Size(b.Values)
}

// Arrow returns the schema of the encoded form: a column "value", after a
// column "key" if there is one.
func (s Schema) Arrow() *arrow.Schema {
	var fields []arrow.Field
	if s.Key != nil {
		fields = append(fields, arrow.Field{Name: "key", Type: s.Key.DataType(), Nullable: true})
	}
	return arrow.NewSchema(append(fields, arrow.Field{Name: "value", Type: s.Value.DataType(), Nullable: true}), nil)
}

// Encode copies a batch into an Arrow record batch, which needs no Release.
func (s Schema) Encode(b Batch) (arrow.Record, error) {
	var columns []arrow.Array
	if s.Key != nil {
		keys, err := s.Key.Encode(b.Keys)
		if err != nil {
			return nil, err
		}
		columns = append(columns, keys)
	}
	values, err := s.Value.Encode(b.Values)
	if err != nil {
		return nil, err
	}
	return array.NewRecord(s.Arrow(), append(columns, values), int64(b.Len())), nil
}

// Decode appends the rows of a record batch to dst, as [Type.Decode] does.
func (s Schema) Decode(dst Batch, rec arrow.Record) error {
	want, rows := 1, int(rec.NumRows())
	if s.Key != nil {
		want = 2
	}
	if int(rec.NumCols()) != want {
		return fmt.Errorf("a record batch of %d columns is no %v", rec.NumCols(), s)
	}
	if s.Key != nil {
		if err := s.Key.Decode(dst.Keys, rec.Column(0), 0, rows); err != nil {
			return err
		}
	}
	return s.Value.Decode(dst.Values, rec.Column(want-1), 0, rows)
}

// Equal reports whether two schemas have the same structure.
func (s Schema) Equal(t Schema) bool { return sameType(s.Key, t.Key) && sameType(s.Value, t.Value) }

func sameType(a, b *Type) bool { return a == b || a != nil && b != nil && a.Shape == b.Shape }

func (s Schema) String() string {
	if s.Key == nil {
		return s.Value.Name
	}
	return "(" + s.Key.Name + ", " + s.Value.Name + ")"
}
