package csvio

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/millrace/millrace/internal/jsonval"
	"github.com/millrace/millrace/internal/textval"
)

// op names the spelling that the fast loop parses in place for a column.
type op uint8

const (
	opOther op = iota // through set
	opSkip
	opString
	opInt64
	opInt32
	opFloat64
	opBool
	opTime
)

// column stores one field of each record into a row.
type column struct {
	op     op
	offset uintptr
	// slab is set if the field is a pointer.
	slab *textval.Slab
	// set stores any spelling into the field at p, which is zero.
	set func(x cell, p unsafe.Pointer) error
}

// structFields lists the fields of a row type.
func structFields(t reflect.Type) ([]textval.Field, error) {
	if t.Kind() != reflect.Struct || textval.IsScalar(t) || t.NumField() == 0 {
		return nil, fmt.Errorf("csvio: a row must be a struct with a field for each column, not %v", t)
	}
	fields, err := textval.Fields(t, "csv")
	if err != nil {
		return nil, fmt.Errorf("csvio: %w", err)
	}
	return fields, nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func newColumn(f textval.Field, c *readConfig, style *textval.Style, arena *textval.Arena) (column, error) {
	t := pointee(f.Type)
	class, nullable := textval.ClassOf(t), textval.Nullable(f.Type)
	parse, err := newParser(t, style, arena)
	if err != nil {
		return column{}, fmt.Errorf("csvio: field %s: %w", f.Name, err)
	}
	col := column{op: fastOp(t, class, style), offset: f.Offset}
	if c.nulls != nil {
		col.op = opOther
	}
	if t != f.Type {
		col.slab = textval.NewSlab(t)
	}
	textual := class == textval.String || class == textval.Bytes || class == textval.Text
	col.set = func(x cell, p unsafe.Pointer) error {
		if c.isNull(x) || !textual && textval.IsNull(x.text) {
			switch {
			case nullable || class == textval.String:
				return nil
			case strings.TrimSpace(x.text) == "":
				return errEmpty
			}
			return fmt.Errorf("%s stands for no value, which only a pointer field can hold", textval.Quote(x.text))
		}
		return parse(x.text, col.target(p))
	}
	return col, nil
}

var errEmpty = errors.New("the value is empty, which only a pointer field can hold")

// target returns where the value of the field at p goes.
func (c *column) target(p unsafe.Pointer) unsafe.Pointer {
	if c.slab == nil {
		return p
	}
	return c.point(p)
}

//go:noinline
func (c *column) point(p unsafe.Pointer) unsafe.Pointer {
	value := c.slab.New()
	*(*unsafe.Pointer)(p) = value
	return value
}

// newParser reads a scalar from its spelling and anything else from JSON text.
func newParser(t reflect.Type, style *textval.Style, arena *textval.Arena) (textval.Parser, error) {
	if textval.IsScalar(t) {
		return textval.NewParser(t, style, arena)
	}
	decoder, err := jsonval.NewDecoder(t, style)
	return func(s string, p unsafe.Pointer) error {
		if err := decoder.Decode(unsafe.Slice(unsafe.StringData(s), len(s)), p); err != nil {
			return err
		}
		return nil
	}, err
}

func fastOp(t reflect.Type, class textval.Class, style *textval.Style) op {
	switch {
	case class == textval.String:
		return opString
	case class == textval.Bool:
		return opBool
	case class == textval.Int && t.Size() == 8:
		return opInt64
	case class == textval.Int && t.Size() == 4:
		return opInt32
	case class == textval.Float && t.Size() == 8:
		return opFloat64
	case class == textval.Time && style.Layouts == nil && (style.Zone == nil || style.Zone == time.UTC):
		return opTime
	}
	return opOther
}
