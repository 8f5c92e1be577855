package jsonval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/millrace/millrace/internal/textval"
)

// Decoder reads JSON texts into values of one Go type. It serves one goroutine.
type Decoder struct {
	parser
	style   *textval.Style
	arena   textval.Arena
	root    binder
	binders map[reflect.Type]*binder
	top     *object
}

// binder reads the next value into the zero value at p.
type binder func(p unsafe.Pointer) error

// NewDecoder returns a decoder for type t. Strings that stand for times or
// numbers are read in the given style.
func NewDecoder(t reflect.Type, style *textval.Style) (*Decoder, error) {
	d := &Decoder{style: style, binders: map[reflect.Type]*binder{}}
	var err error
	if t.Kind() == reflect.Struct && !textval.IsScalar(t) && !unmarshals(t) {
		if d.top, err = d.newObject(t); err == nil {
			d.root = d.top.bind
		}
		return d, err
	}
	d.root, err = d.compile(t)
	return d, err
}

// Decode reads text into the zero value at p.
func (d *Decoder) Decode(text []byte, p unsafe.Pointer) *Error {
	return d.parse(text, func() error { return d.root(p) })
}

// Unseen lists the nullable fields at the top level that are not optional and
// whose key no text has had so far.
func (d *Decoder) Unseen() (names []string) {
	if d.top == nil {
		return nil
	}
	for _, m := range d.top.members {
		if !m.ever && !m.Optional && textval.Nullable(m.Type) {
			names = append(names, m.Name)
		}
	}
	return names
}

// UsesTime reports whether the type holds a time anywhere.
func (d *Decoder) UsesTime() bool { return d.binders[reflect.TypeFor[time.Time]()] != nil }

func unmarshals(t reflect.Type) bool {
	return t != reflect.TypeFor[time.Time]() && reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func (d *Decoder) compile(t reflect.Type) (binder, error) {
	if b := d.binders[t]; b != nil { // perhaps unfinished, if t is recursive
		return func(p unsafe.Pointer) error { return (*b)(p) }, nil
	}
	slot := new(binder)
	d.binders[t] = slot
	b, err := d.build(t)
	if err != nil {
		return nil, err
	}
	if *slot = b; textval.Nullable(t) {
		*slot = func(p unsafe.Pointer) error {
			if null, err := d.null(); null {
				return err
			}
			return b(p)
		}
	}
	return *slot, nil
}

func (d *Decoder) build(t reflect.Type) (binder, error) {
	switch {
	case unmarshals(t):
		return d.custom(t), nil
	case textval.IsScalar(t):
		return d.scalar(t)
	case t.Kind() == reflect.Struct:
		o, err := d.newObject(t)
		return o.bind, err
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return d.dynamic()
	case t.Kind() == reflect.Map:
		return d.mapping(t)
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return d.list(t)
	case t.Kind() == reflect.Pointer:
		elem, err := d.compile(t.Elem())
		slab := textval.NewSlab(t.Elem())
		return func(p unsafe.Pointer) error {
			target := slab.New()
			*(*unsafe.Pointer)(p) = target
			return elem(target)
		}, err
	}
	return nil, fmt.Errorf("%v cannot be read from JSON", t)
}

var (
	errNull    = errors.New("the value is null, which only a pointer, a slice or a map can hold")
	errMissing = errors.New(`the key is missing (the tag option "optional" allows that)`)
)

func (d *Decoder) custom(t reflect.Type) binder {
	return func(p unsafe.Pointer) error {
		v, err := d.raw()
		if err != nil {
			return err
		}
		if v[0] == 'n' {
			return d.fault(len(v), errNull)
		}
		if err := reflect.NewAt(t, p).Interface().(json.Unmarshaler).UnmarshalJSON(bytes.Clone(v)); err != nil {
			return d.fault(len(v), err)
		}
		return nil
	}
}

// plain is the style of JSON's own numbers.
var plain = textval.Style{Mark: textval.Point}

func (d *Decoder) scalar(t reflect.Type) (binder, error) {
	fromString, err := textval.NewParser(t, d.style, &d.arena)
	if err != nil {
		return nil, err
	}
	class, want := textval.ClassOf(t), "a string"
	var fromBare textval.Parser
	switch {
	case class == textval.Int, class == textval.Uint, class == textval.Float:
		fromBare, _ = textval.NewParser(t, &plain, nil)
		want = "a number"
	case class == textval.Duration: // encoding/json writes nanoseconds
		fromBare, _ = textval.NewParser(reflect.TypeFor[int64](), &plain, nil)
	case class == textval.Bool:
		fromBare, want = fromString, "a boolean"
	case class == textval.Time, class == textval.Text, t == reflect.TypeFor[json.Number]():
		fromBare = fromString
	}
	return func(p unsafe.Pointer) error {
		v, err := d.raw()
		if err != nil {
			return err
		}
		switch c := v[0]; {
		case c == '"':
			err = fromString(d.unquote(v), p)
		case c == 'n' && class == textval.String:
		case c == 'n':
			err = errNull
		case fromBare == nil || c == '{' || c == '[' || (c == 't' || c == 'f') && class != textval.Bool:
			return d.mismatch(v, want)
		default:
			err = fromBare(textval.View(v), p)
		}
		if err != nil {
			return d.fault(len(v), err)
		}
		return nil
	}, nil
}

func (d *Decoder) list(t reflect.Type) (binder, error) {
	elem, err := d.compile(t.Elem())
	size, fixed := t.Elem().Size(), t.Kind() == reflect.Array
	return func(p unsafe.Pointer) error {
		if err := d.open('['); err != nil {
			return err
		}
		base, room := p, 0
		var slice reflect.Value
		if fixed {
			room = t.Len()
		} else {
			slice = reflect.NewAt(t, p).Elem()
		}
		for n := 0; ; n++ {
			more, err := d.more()
			switch {
			case err != nil:
				return err
			case fixed && more == (n == room):
				return d.fault(1, fmt.Errorf("the array does not have %d elements", room))
			case !more && fixed:
				return nil
			case !more && n == 0:
				slice.Set(reflect.MakeSlice(t, 0, 0))
				return nil
			case !more:
				slice.SetLen(n)
				return nil
			case n == room:
				slice.Grow(max(n, 4))
				room = slice.Cap()
				slice.SetLen(room)
				base = slice.UnsafePointer()
			}
			if err := elem(unsafe.Add(base, uintptr(n)*size)); err != nil {
				return within(err, "["+strconv.Itoa(n)+"]")
			}
		}
	}, err
}

func (d *Decoder) mapping(t reflect.Type) (binder, error) {
	parseKey, err := textval.NewParser(t.Key(), &plain, &d.arena)
	if err != nil {
		return nil, err
	}
	elem, err := d.compile(t.Elem())
	return func(p unsafe.Pointer) error {
		if err := d.open('{'); err != nil {
			return err
		}
		m, k, v := reflect.MakeMap(t), reflect.New(t.Key()), reflect.New(t.Elem())
		reflect.NewAt(t, p).Elem().Set(m)
		for {
			key, err := d.key()
			if key == nil {
				return err
			}
			k.Elem().SetZero()
			v.Elem().SetZero()
			if err := parseKey(d.unquote(key), k.UnsafePointer()); err != nil {
				return d.fault(len(key), err)
			}
			if m.MapIndex(k.Elem()).IsValid() {
				return d.twice(key)
			}
			if err := elem(v.UnsafePointer()); err != nil {
				return within(err, fmt.Sprint(k.Elem()))
			}
			m.SetMapIndex(k.Elem(), v.Elem())
		}
	}, err
}

// dynamic reads into an empty interface as encoding/json does, except that an
// integer too large for a float64 becomes a json.Number.
func (d *Decoder) dynamic() (binder, error) {
	object, err := d.compile(reflect.TypeFor[map[string]any]())
	if err != nil {
		return nil, err
	}
	array, err := d.compile(reflect.TypeFor[[]any]())
	return func(p unsafe.Pointer) error {
		out := (*any)(p)
		switch d.dec.PeekKind() {
		case '{':
			var m map[string]any
			err := object(unsafe.Pointer(&m))
			*out = m
			return err
		case '[':
			var s []any
			err := array(unsafe.Pointer(&s))
			*out = s
			return err
		}
		v, err := d.raw()
		switch {
		case err != nil:
			return err
		case v[0] == '"':
			*out = d.arena.Keep(d.unquote(v))
		case v[0] == 't' || v[0] == 'f':
			*out = v[0] == 't'
		default:
			if f, ok := exactFloat(textval.View(v)); ok {
				*out = f
			} else {
				*out = json.Number(v)
			}
		}
		return nil
	}, err
}

func exactFloat(s string) (float64, bool) {
	if f, ok := textval.NonFinite(s); ok {
		return f, true
	}
	f, ok := textval.ExactFloat(s)
	return f, ok && (f > -1<<53 && f < 1<<53 || strings.ContainsAny(s, ".eE"))
}
