package graph

import "reflect"

// StampedType is the type of a value together with its [Stamp]. With it a runner
// can ship and store event time as it does any other data.
type StampedType struct {
	*Type
	// Zip sets dst to each value with its stamp.
	Zip func(dst, values Vector, stamps []Stamp)
	// Unzip sets values to those of rows lo to hi-1 of src, and appends their stamps.
	Unzip func(values Vector, stamps []Stamp, src Vector, lo, hi int) []Stamp
}

// Stamped returns the type of t's values with their stamps. That type has no Stamped of its own.
func (t *Type) Stamped() (StampedType, error) { return t.stamped() }

type stamped[T any] struct {
	Value T
	Stamp Stamp
}

func stampedOf[T any]() (StampedType, error) {
	t, err := typeOf(reflect.TypeFor[stamped[T]](), func() Vector { return new(Slice[stamped[T]]) }, nil)
	return StampedType{
		Type: t,
		Zip: func(dst, values Vector, stamps []Stamp) {
			dst.SetLen(len(stamps))
			rows, src := Rows[stamped[T]](dst), Rows[T](values)
			for i := range rows {
				rows[i] = stamped[T]{src[i], stamps[i]}
			}
		},
		Unzip: func(values Vector, stamps []Stamp, src Vector, lo, hi int) []Stamp {
			values.SetLen(hi - lo)
			dst, rows := Rows[T](values), Rows[stamped[T]](src)[lo:hi]
			for i := range rows {
				dst[i], stamps = rows[i].Value, append(stamps, rows[i].Stamp)
			}
			return stamps
		},
	}, err
}
