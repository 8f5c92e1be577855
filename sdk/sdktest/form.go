package sdktest

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/sdk"
)

// form is a value as canonical text, with a hole for each floating-point number.
type form struct {
	text   string
	floats []float64
}

// hole cannot occur elsewhere in a text, because strings are quoted.
const hole = "\x00"

func (f form) compare(g form) int {
	return cmp.Or(strings.Compare(f.text, g.text), slices.Compare(f.floats, g.floats))
}

func (f form) String() string {
	var b strings.Builder
	for i, part := range strings.Split(f.text, hole) {
		if b.WriteString(part); i < len(f.floats) {
			b.WriteString(strconv.FormatFloat(f.floats[i], 'g', -1, 64))
		}
	}
	return b.String()
}

func forms[T any](values []T, s settings) []form {
	w := writer{ordered: s.ordered, open: map[reference]bool{}}
	all := make([]form, len(values))
	for i := range values {
		all[i] = w.form(reflect.ValueOf(&values[i]).Elem())
	}
	return all
}

type reference struct {
	t    reflect.Type
	addr uintptr
	len  int
}

type writer struct {
	ordered bool
	open    map[reference]bool // what is being written, to stop at a cycle
	text    []byte
	floats  []float64
}

// form writes a value on its own.
func (w *writer) form(values ...reflect.Value) form {
	inner := writer{ordered: w.ordered, open: w.open}
	for i, v := range values {
		if i > 0 {
			inner.put(": ")
		}
		inner.value(v)
	}
	return form{string(inner.text), inner.floats}
}

func (w *writer) put(text string) { w.text = append(w.text, text...) }

func (w *writer) float(x float64) {
	w.put(hole)
	w.floats = append(w.floats, x)
}

func (w *writer) list(open string, items []form, end string) {
	w.put(open)
	for i, item := range items {
		if i > 0 {
			w.put(", ")
		}
		w.put(item.text)
		w.floats = append(w.floats, item.floats...)
	}
	w.put(end)
}

// readable returns v as an addressable value, even if it is an unexported field.
func readable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	}
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}

func (w *writer) value(v reflect.Value) {
	switch v = readable(v); v.Kind() {
	case reflect.String:
		w.text = strconv.AppendQuote(w.text, v.String())
	case reflect.Float32, reflect.Float64:
		w.float(v.Float())
	case reflect.Complex64, reflect.Complex128:
		w.list("complex(", []form{{hole, []float64{real(v.Complex())}}, {hole, []float64{imag(v.Complex())}}}, ")")
	case reflect.Array:
		w.list("[", w.items(v), "]")
	case reflect.Struct:
		w.structure(v)
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		w.reference(v)
	case reflect.Bool:
		w.text = strconv.AppendBool(w.text, v.Bool())
	default:
		// %d keeps a String method from making two numbers look alike.
		w.text = fmt.Appendf(w.text, "%d", v.Interface())
	}
}

func (w *writer) items(v reflect.Value) []form {
	items := make([]form, v.Len())
	for i := range items {
		items[i] = w.form(v.Index(i))
	}
	return items
}

func (w *writer) reference(v reflect.Value) {
	if v.IsNil() {
		w.put("nil")
		return
	}
	if v.Kind() == reflect.Interface {
		w.dynamic(v.Elem())
		return
	}
	ref := reference{t: v.Type(), addr: v.Pointer()}
	if v.Kind() == reflect.Slice {
		ref.len = v.Len()
	}
	if w.open[ref] {
		w.put("cycle")
		return
	}
	w.open[ref] = true
	defer delete(w.open, ref)
	switch {
	case v.Kind() == reflect.Pointer:
		w.put("&")
		w.value(v.Elem())
	case v.Kind() == reflect.Map:
		var entries []form
		for key, value := range v.Seq2() {
			entries = append(entries, w.form(key, value))
		}
		slices.SortFunc(entries, form.compare)
		w.list("map[", entries, "]")
	case v.Type().Elem().Kind() == reflect.Uint8:
		w.text = fmt.Appendf(w.text, "bytes(%q)", v.Bytes())
	default:
		w.list("[", w.items(v), "]")
	}
}

func (w *writer) dynamic(v reflect.Value) {
	rec, ok := v.Interface().(arrow.Record)
	if !ok {
		w.put(strconv.Quote(v.Type().String()))
		w.value(v)
		return
	}
	w.text = fmt.Appendf(w.text, "record(%q, %d rows", rec.Schema(), rec.NumRows())
	for _, column := range rec.Columns() {
		w.text = fmt.Appendf(w.text, ", %q", column)
	}
	w.put(")")
}

var sdkPath = reflect.TypeFor[sdk.Pipeline]().PkgPath()

func (w *writer) structure(v reflect.Value) {
	t := v.Type()
	if at, ok := v.Interface().(time.Time); ok {
		w.put(at.UTC().Format(time.RFC3339Nano))
		return
	}
	if t.PkgPath() == sdkPath && strings.HasPrefix(t.Name(), "Group[") {
		items := w.items(v.MethodByName("Slice").Call(nil)[0])
		if !w.ordered {
			slices.SortFunc(items, form.compare)
		}
		w.list("group[", items, "]")
		return
	}
	// An opaque type, such as big.Int, can hold one value in several ways.
	opaque := !slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.IsExported() || f.Anonymous })
	if m, ok := v.Addr().Interface().(encoding.TextMarshaler); ok && opaque {
		if text, err := m.MarshalText(); err == nil {
			w.put(strconv.Quote(string(text)))
			return
		}
	}
	var fields []form
	for i := range t.NumField() {
		if name := t.Field(i).Name; name != "_" {
			f := w.form(v.Field(i))
			fields = append(fields, form{name + ": " + f.text, f.floats})
		}
	}
	w.list("{", fields, "}")
}
