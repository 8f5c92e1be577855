// Package arrowbind moves values between Arrow columns and the fields of a
// user's struct, matching them by name. The columnar file formats share it.
//
// Reflection is used when a binding is made, and for maps and types that
// marshal themselves; other values move through offsets and typed stores.
package arrowbind

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow/go/v17/arrow"
)

// maxDepth limits the nesting of a Go type.
const maxDepth = 48

var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// WideTime is the type of a column of instants that no one unit could hold: 8
// bytes of Unix seconds, then 4 of nanoseconds. It is told by its address.
var WideTime = &arrow.FixedSizeBinaryType{ByteWidth: 12}

// Field is a struct field that stands for a column.
type Field struct {
	// Name is the column's name, and GoName the field's.
	Name, GoName string
	Type         reflect.Type
	Offset       uintptr

	optional bool
	written  arrow.DataType // asked for by a tag, for a time or a decimal
}

// Fields lists the columns of a struct type. A field is named by the given tag,
// else by the tag "millrace", else by itself. Embedded structs are flattened.
func Fields(t reflect.Type, tag string) ([]Field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("a row must be a struct, and %v is not", t)
	}
	fields, err := appendFields(nil, t, tag, 0)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%v has no exported fields", t)
	}
	seen := map[string]string{}
	for _, f := range fields {
		if other, ok := seen[f.Name]; ok {
			return nil, fmt.Errorf("%v: fields %s and %s both stand for column %q", t, other, f.GoName, f.Name)
		}
		seen[f.Name] = f.GoName
	}
	return fields, nil
}

func appendFields(fields []Field, t reflect.Type, tag string, base uintptr) ([]Field, error) {
	for i := range t.NumField() {
		sf := t.Field(i)
		own, shared := sf.Tag.Get(tag), sf.Tag.Get("millrace")
		name, options, _ := strings.Cut(own, ",")
		sharedName, sharedOptions, _ := strings.Cut(shared, ",")
		if name == "" && shared != "-" {
			name = sharedName
		}
		switch {
		case own == "-", own == "" && shared == "-":
		case sf.Anonymous && name == "" && sf.Type.Kind() == reflect.Struct && !IsText(sf.Type):
			var err error
			if fields, err = appendFields(fields, sf.Type, tag, base+sf.Offset); err != nil {
				return nil, err
			}
		case !sf.IsExported() && sf.Name != "_" && sf.Type.Size() > 0:
			return nil, fmt.Errorf("%v: field %s is unexported, and would be lost: export it, or tag it `millrace:\"-\"`", t, sf.Name)
		case sf.IsExported():
			if name == "" {
				name = sf.Name
			}
			f := Field{Name: name, GoName: sf.Name, Type: sf.Type, Offset: base + sf.Offset}
			for option := range strings.SplitSeq(sharedOptions, ",") {
				_ = f.setOption(strings.TrimSpace(option)) // it may be another format's
			}
			for option := range strings.SplitSeq(options, ",") {
				if err := f.setOption(strings.TrimSpace(option)); err != nil {
					return nil, fmt.Errorf("%v: field %s: %w", t, sf.Name, err)
				}
			}
			fields = append(fields, f)
		}
	}
	return fields, nil
}

func (f *Field) setOption(option string) error {
	switch option {
	case "":
	case "optional":
		f.optional = true
	case "date":
		f.written = arrow.FixedWidthTypes.Date32
	case "millis":
		f.written = arrow.FixedWidthTypes.Timestamp_ms
	case "micros":
		f.written = arrow.FixedWidthTypes.Timestamp_us
	case "nanos":
		f.written = arrow.FixedWidthTypes.Timestamp_ns
	default:
		var d arrow.Decimal128Type
		_, err := fmt.Sscanf(option+";", "decimal=%d.%d;", &d.Precision, &d.Scale)
		if err != nil || d.Precision < 1 || d.Precision > 38 || d.Scale < 0 || d.Scale > d.Precision {
			return fmt.Errorf("tag option %q is none of optional, date, millis, micros, nanos and decimal=P.S (up to 38 digits)", option)
		}
		f.written = &d
	}
	return nil
}

// IsText reports whether a type reads or writes itself as text.
func IsText(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(unmarshalerType) || p.Implements(marshalerType)
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// find returns the index of the column with a name, or -1. An exact match wins
// over one that ignores case, spaces and underscores.
func find(columns []arrow.Field, name string) (int, error) {
	folded := fold(name)
	for _, exact := range []bool{true, false} {
		found := -1
		for i := range columns {
			if c := columns[i].Name; exact && c != name || !exact && fold(c) != folded {
				continue
			}
			if found >= 0 {
				return 0, fmt.Errorf("%q could mean column %q or column %q", name, columns[found].Name, columns[i].Name)
			}
			found = i
		}
		if found >= 0 {
			return found, nil
		}
	}
	return -1, nil
}

func missing(columns []arrow.Field, name string) error {
	const most = 20
	var names []string
	for _, c := range columns[:min(len(columns), most)] {
		names = append(names, fmt.Sprintf("%q", c.Name))
	}
	if len(columns) > most {
		names = append(names, fmt.Sprintf("and %d more", len(columns)-most))
	}
	return fmt.Errorf("no column %q among [%s]", name, strings.Join(names, ", "))
}
