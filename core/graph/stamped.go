package graph

import (
	"reflect"
	"unsafe"
)

// StampedType is the type of a value together with its [Stamp]. With it a runner
// can ship and store event time as it does any other data.
//
// It is made by reflection, so that a program with no event time compiles no code
// for it. Its vectors are therefore no [Slice], and only its methods see into them.
type StampedType struct {
	*Type
	value *Type
	// size is that of a row, and stampAt the offset of its stamp. The value comes first.
	size, stampAt uintptr
}

// Stamped returns the type of t's values with their stamps.
func (t *Type) Stamped() (StampedType, error) {
	rt := reflect.StructOf([]reflect.StructField{{Name: "Value", Type: t.Go()}, {Name: "Stamp", Type: reflect.TypeFor[Stamp]()}})
	list, plain := reflect.SliceOf(rt), t.codec.Plain()
	whole, err := typeOf(rt, func() Vector { return &reflected{rows: reflect.New(list).Elem(), size: rt.Size(), plain: plain} })
	return StampedType{whole, t, rt.Size(), rt.Field(1).Offset}, err
}

// Zip sets dst to each value with its stamp.
func (s StampedType) Zip(dst, values Vector, stamps []Stamp) {
	dst.SetLen(len(stamps))
	to, from, width := dst.(*reflected), values.Addr(), s.value.Go().Size()
	base, src := to.Addr(), s.reflect(values)
	for i, stamp := range stamps[:values.Len()] {
		row := unsafe.Add(base, uintptr(i)*s.size)
		if *(*Stamp)(unsafe.Add(row, s.stampAt)) = stamp; to.plain {
			move(row, unsafe.Add(from, uintptr(i)*width), width)
		} else {
			to.rows.Index(i).Field(0).Set(src.Index(i))
		}
	}
}

// Unzip sets values to those of rows lo to hi-1 of src, and appends their stamps.
func (s StampedType) Unzip(values Vector, stamps []Stamp, src Vector, lo, hi int) []Stamp {
	values.SetLen(hi - lo)
	from, to, width := src.(*reflected), values.Addr(), s.value.Go().Size()
	rows, dst := from.rows.Slice(lo, hi), s.reflect(values)
	base := rows.UnsafePointer()
	for i := range hi - lo {
		row := unsafe.Add(base, uintptr(i)*s.size)
		if stamps = append(stamps, *(*Stamp)(unsafe.Add(row, s.stampAt))); from.plain {
			move(unsafe.Add(to, uintptr(i)*width), row, width)
		} else {
			dst.Index(i).Set(rows.Index(i).Field(0))
		}
	}
	return stamps
}

func (s StampedType) reflect(values Vector) reflect.Value {
	return reflect.SliceAt(s.value.Go(), values.Addr(), values.Len())
}

// move copies bytes that hold no pointers.
func move(dst, src unsafe.Pointer, n uintptr) {
	copy(unsafe.Slice((*byte)(dst), n), unsafe.Slice((*byte)(src), n))
}

// reflected is the [Vector] of a type that was made at run time.
type reflected struct {
	rows  reflect.Value // a slice that can be set
	size  uintptr
	plain bool
}

func (v *reflected) vector()              {}
func (v *reflected) Len() int             { return v.rows.Len() }
func (v *reflected) Addr() unsafe.Pointer { return v.rows.UnsafePointer() }

func (v *reflected) SetLen(n int) {
	if n > v.rows.Cap() {
		v.rows.Grow(max(n, 2*v.rows.Cap()) - v.Len())
	}
	v.rows.SetLen(n)
}

func (v *reflected) Append(src Vector, lo, hi int) {
	at, from := v.Len(), src.(*reflected).rows
	if v.SetLen(at + hi - lo); hi == lo+1 {
		v.rows.Index(at).Set(from.Index(lo))
	} else {
		reflect.Copy(v.rows.Slice(at, v.Len()), from.Slice(lo, hi))
	}
}

func (v *reflected) Gather(src Vector, rows []int32) {
	at, from := v.Len(), src.(*reflected).rows
	v.SetLen(at + len(rows))
	if !v.plain {
		for i, r := range rows {
			v.rows.Index(at + i).Set(from.Index(int(r)))
		}
		return
	}
	size := int(v.size)
	to, all := unsafe.Slice((*byte)(v.Addr()), v.Len()*size)[at*size:], unsafe.Slice((*byte)(src.Addr()), src.Len()*size)
	for i, r := range rows {
		copy(to[i*size:], all[int(r)*size:][:size])
	}
}

func (v *reflected) View(src Vector, lo, hi int) {
	v.rows.Set(src.(*reflected).rows.Slice3(lo, hi, hi))
}

func (v *reflected) Alias(addr unsafe.Pointer, n int) {
	v.rows.Set(reflect.SliceAt(v.rows.Type().Elem(), addr, n))
}
