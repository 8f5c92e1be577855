package structs

import (
	"fmt"
	"reflect"
	"strings"
	"time"
)

const sharedTag = "millrace"

var formats = []string{"parquet", "arrow", "csv", "json"}

// Options is what a field's tags ask for.
//
// Decimal says what the Go value stands for, so the tag of any format sets it
// for all of them. The rest say how one format's files hold the value, and come
// from that format's tag and from the tag "millrace".
//
// Decimal and Unit reach through pointers, wrappers, slices, arrays and the
// values of maps, and [Fields] has checked that they suit the type found there.
type Options struct {
	// Optional allows the column to be missing. OmitEmpty and OmitZero imply
	// it, since they leave a key out.
	Optional, OmitEmpty, OmitZero bool
	// Quoted is JSON's option "string".
	Quoted  bool
	Decimal Decimal
	// Borrowed tells that only the tags of other formats have Decimal.
	Borrowed bool
	Unit     Unit
}

// Decimal is the option decimal=P.S, or zero. The field is a float, a string, a
// type that is spelled as text (as decimal.Decimal is), or an integer for which
// [Decimal.Scales] holds.
type Decimal struct{ Precision, Scale int }

// Scales reports whether a value of type t counts units of the last decimal
// place, as 1999 stands for 19.99.
func (d Decimal) Scales(t reflect.Type) bool {
	return d.Precision > 0 && t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 && t != durationType && !IsText(t)
}

// Unit is what a time.Time is cut to when it is written. With none, no digit
// may be dropped.
type Unit uint8

// The units. Date is the calendar date in the time's own zone.
const (
	NoUnit Unit = iota
	Date
	Millis
	Micros
	Nanos
)

var (
	units        = map[string]Unit{"date": Date, "millis": Millis, "micros": Micros, "nanos": Nanos}
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

func optionsOf(f reflect.StructField, format string) (Options, error) {
	var o Options
	leaf := leafOf(f.Type)
	// A later tag overrides an earlier one.
	for _, tag := range append(formats[:len(formats):len(formats)], sharedTag, format) {
		_, list := splitTag(f.Tag.Get(tag))
		for option := range strings.SplitSeq(list, ",") {
			option = strings.TrimSpace(option)
			switch {
			case strings.HasPrefix(option, "decimal="):
				if err := o.setDecimal(option, leaf); err != nil {
					return o, err
				}
				o.Borrowed = tag != format && tag != sharedTag
			case tag != format && tag != sharedTag, o.set(option):
			case tag != "csv" && tag != "json": // which other libraries read too
				return o, fmt.Errorf("tag option %q is none of optional, omitempty, omitzero, date, millis, micros, nanos and decimal=P.S", option)
			}
		}
	}
	if o.Unit != NoUnit && leaf != timeType {
		return o, fmt.Errorf("the tag names a unit of time, which needs a time.Time and not %v", leaf)
	}
	return o, nil
}

// set reports whether it knows the option.
func (o *Options) set(option string) bool {
	switch option {
	case "":
	case "optional":
		o.Optional = true
	case "omitempty":
		o.Optional, o.OmitEmpty = true, true
	case "omitzero":
		o.Optional, o.OmitZero = true, true
	case "string":
		o.Quoted = true
	default:
		unit, ok := units[option]
		if ok {
			o.Unit = unit
		}
		return ok
	}
	return true
}

func (o *Options) setDecimal(option string, leaf reflect.Type) error {
	var d Decimal
	_, err := fmt.Sscanf(option+";", "decimal=%d.%d;", &d.Precision, &d.Scale)
	kind := leaf.Kind()
	switch {
	case err != nil || d.Precision < 1 || d.Precision > 38 || d.Scale < 0 || d.Scale > d.Precision:
		return fmt.Errorf("tag option %q is not decimal=P.S, for P digits (up to 38) with S of them after the point", option)
	case o.Decimal.Scales(leaf) && o.Decimal.Scale != d.Scale:
		return fmt.Errorf("its tags give both %d and %d decimal places, so the integer would stand for two amounts", o.Decimal.Scale, d.Scale)
	case d.Scales(leaf), kind == reflect.Float32, kind == reflect.Float64, kind == reflect.String, IsText(leaf) && leaf != timeType:
		o.Decimal = d
		return nil
	}
	return fmt.Errorf("the tag option %s needs a number or text, and not %v", option, leaf)
}

// leafOf returns the type that a field's options apply to.
func leafOf(t reflect.Type) reflect.Type {
	for seen := map[reflect.Type]bool{}; !seen[t]; {
		seen[t] = true
		w, wraps := WrapperOf(t)
		switch k := t.Kind(); {
		case wraps:
			t = w.Value
		case IsText(t), (k == reflect.Slice || k == reflect.Array) && t.Elem() == reflect.TypeFor[byte]():
		case k == reflect.Pointer, k == reflect.Slice, k == reflect.Array, k == reflect.Map:
			t = t.Elem()
		}
	}
	return t
}
