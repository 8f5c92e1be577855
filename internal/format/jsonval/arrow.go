package jsonval

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/decimal256"
	"github.com/apache/arrow/go/v17/arrow/float16"

	"github.com/millrace/millrace/internal/format/textval"
	"github.com/millrace/millrace/internal/value/arrays"
)

// Form says what kind of text a [Cells] gives.
type Form uint8

// The forms.
const (
	// Bare is a number or a boolean.
	Bare Form = iota
	// Spelled is a time or a UUID, which JSON puts in a string.
	Spelled
	// Binary is base64.
	Binary
	// Words is the text of a string.
	Words
	// Nested is JSON text.
	Nested
)

// Cells spells the values of an Arrow array.
type Cells struct {
	Form   Form
	IsNull func(i int) bool
	// Append appends a value that is not null.
	Append func(b []byte, i int) ([]byte, error)
}

// AppendJSON appends value i as JSON.
func (c *Cells) AppendJSON(b []byte, i int) ([]byte, error) {
	if c.IsNull(i) {
		return append(b, "null"...), nil
	}
	if c.Form == Bare || c.Form == Nested {
		return c.Append(b, i)
	}
	return c.appendQuoted(b, i)
}

func (c *Cells) appendQuoted(b []byte, i int) ([]byte, error) {
	start := len(b)
	b, err := c.Append(b, i)
	if err != nil {
		return b, err
	}
	end := len(b)
	b, err = AppendString(b, textval.View(b[start:]))
	return append(b[:start], b[end:]...), err
}

func cells[V any](a interface {
	arrow.Array
	Value(int) V
}, form Form, add func([]byte, V) []byte) *Cells {
	return &Cells{form, a.IsNull, func(b []byte, i int) ([]byte, error) { return add(b, a.Value(i)), nil }}
}

func appendInt[V int8 | int16 | int32 | int64](b []byte, v V) []byte {
	return strconv.AppendInt(b, int64(v), 10)
}

func appendUint[V uint8 | uint16 | uint32 | uint64](b []byte, v V) []byte {
	return strconv.AppendUint(b, uint64(v), 10)
}

// HoldsJSON reports whether a column's strings are JSON text, which stands for values of several types.
func HoldsJSON(field arrow.Field) bool { return field.Metadata.FindKey(textKey) >= 0 }

// NewCells returns the spelling of a column.
func NewCells(field arrow.Field, a arrow.Array) (*Cells, error) {
	if c := numberCells(a); c != nil {
		return c, nil
	}
	if c := timeCells(a); c != nil {
		return c, nil
	}
	if _, fixed := a.(*array.FixedSizeBinary); fixed && arrays.IsUUID(field) {
		spell := arrays.UUIDs(a)
		return &Cells{Spelled, a.IsNull, func(b []byte, i int) ([]byte, error) { return append(b, spell(i)...), nil }}, nil
	}
	switch a := a.(type) {
	case *array.Null:
		return &Cells{IsNull: func(int) bool { return true }}, nil
	case array.ExtensionArray:
		return NewCells(field, a.Storage())
	case interface {
		arrow.Array
		Value(int) string
	}:
		c := cells(a, Words, func(b []byte, v string) []byte { return append(b, v...) })
		if HoldsJSON(field) {
			c.Form, c.Append = Nested, func(b []byte, i int) ([]byte, error) {
				v := []byte(a.Value(i))
				if !IsValue(v) {
					return b, fmt.Errorf("%s is not JSON, though its column is marked so", textval.Quote(a.Value(i)))
				}
				return appendCompact(b, v), nil
			}
		}
		return c, nil
	case interface {
		arrow.Array
		Value(int) []byte
	}:
		return cells(a, Binary, base64.StdEncoding.AppendEncode), nil
	case *array.Dictionary:
		values, err := NewCells(field, a.Dictionary())
		if err != nil {
			return nil, err
		}
		return &Cells{values.Form, func(i int) bool { return a.IsNull(i) || values.IsNull(a.GetValueIndex(i)) },
			func(b []byte, i int) ([]byte, error) { return values.Append(b, a.GetValueIndex(i)) }}, nil
	case *array.Struct:
		columns := make([]arrow.Array, a.NumField())
		for i := range columns {
			columns[i] = a.Field(i)
		}
		add, err := NewObjects(a.DataType().(*arrow.StructType).Fields(), columns)
		return &Cells{Nested, a.IsNull, add}, err
	case *array.Map:
		return mapCells(a)
	case array.ListLike:
		elem, err := NewCells(a.DataType().(arrow.ListLikeType).ElemField(), a.ListValues())
		if err != nil {
			return nil, err
		}
		return sequence(a, "[]", elem.AppendJSON), nil
	}
	return nil, fmt.Errorf("the Arrow type %v cannot be written as text", a.DataType())
}

func numberCells(a arrow.Array) *Cells {
	switch a := a.(type) {
	case *array.Boolean:
		return cells(a, Bare, strconv.AppendBool)
	case *array.Int8:
		return cells(a, Bare, appendInt[int8])
	case *array.Int16:
		return cells(a, Bare, appendInt[int16])
	case *array.Int32:
		return cells(a, Bare, appendInt[int32])
	case *array.Int64:
		return cells(a, Bare, appendInt[int64])
	case *array.Uint8:
		return cells(a, Bare, appendUint[uint8])
	case *array.Uint16:
		return cells(a, Bare, appendUint[uint16])
	case *array.Uint32:
		return cells(a, Bare, appendUint[uint32])
	case *array.Uint64:
		return cells(a, Bare, appendUint[uint64])
	case *array.Float16:
		return cells(a, Bare, func(b []byte, v float16.Num) []byte { return textval.AppendFloat(b, float64(v.Float32()), 32) })
	case *array.Float32:
		return cells(a, Bare, func(b []byte, v float32) []byte { return textval.AppendFloat(b, float64(v), 32) })
	case *array.Float64:
		return cells(a, Bare, func(b []byte, v float64) []byte { return textval.AppendFloat(b, v, 64) })
	case *array.Decimal128:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return cells(a, Bare, func(b []byte, v decimal128.Num) []byte { return appendDecimal(b, v.BigInt(), int(scale)) })
	case *array.Decimal256:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return cells(a, Bare, func(b []byte, v decimal256.Num) []byte { return appendDecimal(b, v.BigInt(), int(scale)) })
	}
	return nil
}

func appendDecimal(b []byte, unscaled *big.Int, scale int) []byte {
	if scale < 0 || scale > 1000 {
		return fmt.Appendf(b, "%de%d", unscaled, -scale)
	}
	return append(b, arrays.WithPoint(unscaled.String(), scale)...)
}

func timeCells(a arrow.Array) *Cells {
	var unit int64 // in nanoseconds
	if t, ok := a.DataType().(arrow.TemporalWithUnit); ok {
		unit = int64(t.TimeUnit().Multiplier())
	}
	spell := func(b []byte, v int64, layout string) []byte {
		perSecond := 1e9 / unit
		return time.Unix(v/perSecond, v%perSecond*unit).UTC().AppendFormat(b, layout)
	}
	const clock = "15:04:05.999999999"
	switch a := a.(type) {
	case *array.Date32:
		return cells(a, Spelled, func(b []byte, v arrow.Date32) []byte {
			return time.Unix(int64(v)*86400, 0).UTC().AppendFormat(b, time.DateOnly)
		})
	case *array.Date64:
		return cells(a, Spelled, func(b []byte, v arrow.Date64) []byte {
			return time.UnixMilli(int64(v)).UTC().AppendFormat(b, time.DateOnly)
		})
	case *array.Time32:
		return cells(a, Spelled, func(b []byte, v arrow.Time32) []byte { return spell(b, int64(v), clock) })
	case *array.Time64:
		return cells(a, Spelled, func(b []byte, v arrow.Time64) []byte { return spell(b, int64(v), clock) })
	case *array.Timestamp:
		layout := time.RFC3339Nano
		if a.DataType().(*arrow.TimestampType).TimeZone == "" {
			layout = "2006-01-02T" + clock
		}
		return cells(a, Spelled, func(b []byte, v arrow.Timestamp) []byte { return spell(b, int64(v), layout) })
	case *array.Duration:
		suffix := a.DataType().(*arrow.DurationType).Unit.String()
		return cells(a, Spelled, func(b []byte, v arrow.Duration) []byte { return append(appendInt(b, int64(v)), suffix...) })
	case *array.MonthInterval, *array.DayTimeInterval, *array.MonthDayNanoInterval:
		return &Cells{Nested, a.IsNull, func(b []byte, i int) ([]byte, error) {
			text, err := json.Marshal(a.GetOneForMarshal(i))
			return append(b, text...), err
		}}
	}
	return nil
}

func sequence(a array.ListLike, brackets string, add func([]byte, int) ([]byte, error)) *Cells {
	return &Cells{Nested, a.IsNull, func(b []byte, i int) (_ []byte, err error) {
		b = append(b, brackets[0])
		start, end := a.ValueOffsets(i)
		for j := start; j < end; j++ {
			if j > start {
				b = append(b, ',')
			}
			if b, err = add(b, int(j)); err != nil {
				return b, err
			}
		}
		return append(b, brackets[1]), nil
	}}
}

func mapCells(a *array.Map) (*Cells, error) {
	t := a.DataType().(*arrow.MapType)
	keys, err := NewCells(t.KeyField(), a.Keys())
	if err != nil {
		return nil, err
	}
	items, err := NewCells(t.ItemField(), a.Items())
	return sequence(a, "{}", func(b []byte, i int) ([]byte, error) {
		if keys.IsNull(i) {
			return b, errors.New("a map has a null key")
		}
		b, err := keys.appendQuoted(b, i)
		if err != nil {
			return b, err
		}
		return items.AppendJSON(append(b, ':'), i)
	}), err
}

// NewObjects returns a function that appends row i of some columns as an object.
func NewObjects(fields []arrow.Field, columns []arrow.Array) (func(b []byte, i int) ([]byte, error), error) {
	keys, values := make([][]byte, len(fields)), make([]*Cells, len(fields))
	names := make(map[string]bool, len(fields))
	for i, f := range fields {
		if names[f.Name] {
			return nil, fmt.Errorf("two columns are named %q, and an object cannot have a key twice", f.Name)
		}
		names[f.Name] = true
		var err error
		if keys[i], err = AppendString(nil, f.Name); err == nil {
			values[i], err = NewCells(f, columns[i])
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return func(b []byte, row int) (_ []byte, err error) {
		b = append(b, '{')
		for i, value := range values {
			if i > 0 {
				b = append(b, ',')
			}
			if b, err = value.AppendJSON(append(append(b, keys[i]...), ':'), row); err != nil {
				return b, fmt.Errorf("column %q: %w", fields[i].Name, err)
			}
		}
		return append(b, '}'), nil
	}, nil
}
