package show

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
)

// The most characters of an element and of a string in it, and the most entries of a list or a map.
const maxElement, maxString, maxEntries = 500, 80, 5

// Element spells a value, or a key and a value, on one short line. It follows
// pointers, and takes little time however large or cyclic they are.
func Element(parts ...any) string {
	var s speller
	for i, part := range parts {
		if i > 0 {
			s.WriteString(" → ")
		}
		s.value(reflect.ValueOf(part), 0)
	}
	return Safe(Cut(s.String(), maxElement))
}

type speller struct{ strings.Builder }

func (s *speller) value(v reflect.Value, depth int) {
	kind := v.Kind()
	switch {
	case s.Len() > 4*maxElement || depth > 20:
		s.WriteString("…")
	case !v.IsValid() || (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil():
		s.WriteString("nil")
	case v.CanInterface() && s.own(v, depth):
	case kind == reflect.Pointer || kind == reflect.Interface:
		s.value(v.Elem(), depth+1)
	case kind == reflect.String:
		s.WriteString(strconv.Quote(Cut(v.String(), maxString)))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		s.WriteString(strconv.Quote(Cut(string(v.Bytes()[:min(v.Len(), 4*maxString+1)]), maxString)))
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		s.entries(v.Seq2(), kind == reflect.Map, depth)
	case kind == reflect.Struct:
		s.WriteString("{")
		for i := range v.NumField() {
			if i > 0 {
				s.WriteString(" ")
			}
			s.WriteString(v.Type().Field(i).Name + ":")
			s.value(v.Field(i), depth+1)
		}
		s.WriteString("}")
	default:
		_, _ = fmt.Fprint(s, v)
	}
}

// own spells a value by its methods, if it has one that serves.
func (s *speller) own(v reflect.Value, depth int) (done bool) {
	defer func() { _ = recover() }() // a method that panics leaves the value to its fields
	switch x := v.Interface().(type) {
	case time.Time:
		s.WriteString(x.Format(time.RFC3339Nano))
	case arrow.Record:
		_, _ = fmt.Fprintf(s, "a record of %d rows and %d columns", x.NumRows(), x.NumCols())
	case fmt.Stringer:
		if v.Kind() == reflect.Pointer && v.Elem().Type().Implements(reflect.TypeFor[fmt.Stringer]()) {
			return false
		}
		s.WriteString(Cut(x.String(), maxElement))
	case interface{ Len() int }: // such as a group
		all := v.MethodByName("All").Call(nil)[0].Seq()
		s.entries(func(yield func(_, _ reflect.Value) bool) {
			all(func(v reflect.Value) bool { return yield(v, v) })
		}, false, depth)
	default:
		return false
	}
	return true
}

func (s *speller) entries(all iter.Seq2[reflect.Value, reflect.Value], keyed bool, depth int) {
	var texts []string
	more := ""
	for key, value := range all {
		if len(texts) == maxEntries || depth > 6 {
			more = " …"
			break
		}
		var entry speller
		if keyed {
			entry.value(key, depth+2)
			entry.WriteString(":")
		}
		entry.value(value, depth+2)
		texts = append(texts, entry.String())
	}
	if keyed {
		slices.Sort(texts)
	}
	s.WriteString("[" + strings.TrimSpace(strings.Join(texts, " ")+more) + "]")
}
