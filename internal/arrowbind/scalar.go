package arrowbind

import (
	"encoding"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/endian"
)

// numberTypes gives the Arrow type that is laid out as each kind of number.
var numberTypes = func() (types [reflect.UnsafePointer + 1]arrow.DataType) {
	p := arrow.PrimitiveTypes
	types[reflect.Int8], types[reflect.Int16], types[reflect.Int32], types[reflect.Int64] = p.Int8, p.Int16, p.Int32, p.Int64
	types[reflect.Uint8], types[reflect.Uint16], types[reflect.Uint32], types[reflect.Uint64] = p.Uint8, p.Uint16, p.Uint32, p.Uint64
	types[reflect.Float32], types[reflect.Float64] = p.Float32, p.Float64
	types[reflect.Int], types[reflect.Uint] = p.Int64, p.Uint64
	if strconv.IntSize == 32 {
		types[reflect.Int], types[reflect.Uint] = p.Int32, p.Uint32
	}
	return types
}()

// NumberType returns the Arrow type that is laid out as t, or nil if t is no
// plain number.
func NumberType(t reflect.Type) arrow.DataType {
	if t == durationType {
		return nil
	}
	return numberTypes[t.Kind()]
}

// widens reports whether every value of one type of number is one of another.
func widens(from, to arrow.DataType) bool {
	f, t := from.ID(), to.ID()
	if !arrow.IsInteger(f) && !arrow.IsFloating(f) && f != arrow.FLOAT16 {
		return false
	}
	wider := to.(arrow.FixedWidthDataType).BitWidth() > from.(arrow.FixedWidthDataType).BitWidth()
	return f == t || wider && (arrow.IsFloating(t) || arrow.IsUnsignedInteger(f) || arrow.IsSignedInteger(f) && arrow.IsSignedInteger(t))
}

// scalar returns the decoder for a type that is not nested, or nil.
func scalar(t reflect.Type, dt arrow.DataType) decoder {
	switch {
	case dt == arrow.DataType(WideTime) && t != timeType:
		return nil
	case t == timeType && instant(dt) != nil:
		return instant(dt)
	case t == durationType:
		return duration(dt)
	case arrow.IsDecimal(dt.ID()):
		return decimal(t, dt.(arrow.DecimalType))
	case isBytes(dt):
		return bytesInto(t, dt)
	case t.Kind() == reflect.Bool && dt.ID() == arrow.BOOL:
		return func(a arrow.Array) getter {
			values := a.(*array.Boolean)
			return func(i int, p unsafe.Pointer) error { *(*bool)(p) = values.Value(i); return nil }
		}
	case NumberType(t) != nil && widens(dt, NumberType(t)):
		return numberFrom[NumberType(t).ID()]
	}
	return nil
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

var numberFrom = map[arrow.Type]decoder{
	arrow.INT8: numberInto[int8], arrow.INT16: numberInto[int16], arrow.INT32: numberInto[int32], arrow.INT64: numberInto[int64],
	arrow.UINT8: numberInto[uint8], arrow.UINT16: numberInto[uint16], arrow.UINT32: numberInto[uint32], arrow.UINT64: numberInto[uint64],
	arrow.FLOAT32: numberInto[float32], arrow.FLOAT64: numberInto[float64],
}

func numberInto[D number](a arrow.Array) getter {
	switch a := a.(type) {
	case *array.Int8:
		return convert[D](a.Int8Values())
	case *array.Int16:
		return convert[D](a.Int16Values())
	case *array.Int32:
		return convert[D](a.Int32Values())
	case *array.Int64:
		return convert[D](a.Int64Values())
	case *array.Uint8:
		return convert[D](a.Uint8Values())
	case *array.Uint16:
		return convert[D](a.Uint16Values())
	case *array.Uint32:
		return convert[D](a.Uint32Values())
	case *array.Uint64:
		return convert[D](a.Uint64Values())
	case *array.Float32:
		return convert[D](a.Float32Values())
	case *array.Float64:
		return convert[D](a.Float64Values())
	}
	halves := a.(*array.Float16).Values()
	return func(i int, p unsafe.Pointer) error { *(*D)(p) = D(halfFloat(halves[i].Uint16())); return nil }
}

func convert[D, S number](values []S) getter {
	return func(i int, p unsafe.Pointer) error { *(*D)(p) = D(values[i]); return nil }
}

// halfFloat widens a 16-bit float. Arrow v17 gets the subnormal ones wrong.
func halfFloat(bits uint16) float32 {
	sign, exponent, fraction := uint32(bits>>15)<<31, uint32(bits>>10&31), uint32(bits&1023)
	switch exponent {
	case 0:
		return math.Float32frombits(sign | math.Float32bits(float32(fraction)/(1<<24)))
	case 31:
		return math.Float32frombits(sign | 255<<23 | fraction<<13)
	}
	return math.Float32frombits(sign | (exponent+112)<<23 | fraction<<13)
}

// Integers returns slot i of an array of 32-bit or 64-bit integers or times.
func Integers(a arrow.Array) func(i int) int64 {
	if a.Len() == 0 {
		return nil
	}
	if a.DataType().(arrow.FixedWidthDataType).BitWidth() == 32 {
		values := arrow.GetValues[int32](a.Data(), 1)
		return func(i int) int64 { return int64(values[i]) }
	}
	values := arrow.GetValues[int64](a.Data(), 1)
	return func(i int) int64 { return values[i] }
}

func instant(dt arrow.DataType) decoder {
	var from func(int64) time.Time
	switch dt := dt.(type) {
	case *arrow.Date32Type:
		from = func(days int64) time.Time { return time.Unix(days*86400, 0) }
	case *arrow.Date64Type:
		from = time.UnixMilli
	case *arrow.TimestampType:
		tick := int64(dt.Unit.Multiplier())
		perSecond := int64(time.Second) / tick
		from = func(v int64) time.Time { return time.Unix(v/perSecond, v%perSecond*tick) }
	case *arrow.FixedSizeBinaryType:
		if dt != WideTime {
			return nil
		}
		return func(a arrow.Array) getter {
			values := a.(*array.FixedSizeBinary)
			return func(i int, p unsafe.Pointer) error {
				v := values.Value(i)
				*(*time.Time)(p) = time.Unix(int64(endian.Native.Uint64(v)), int64(endian.Native.Uint32(v[8:]))).UTC()
				return nil
			}
		}
	default:
		return nil
	}
	return func(a arrow.Array) getter {
		value := Integers(a)
		return func(i int, p unsafe.Pointer) error { *(*time.Time)(p) = from(value(i)).UTC(); return nil }
	}
}

func duration(dt arrow.DataType) decoder {
	if id := dt.ID(); id != arrow.DURATION && id != arrow.TIME32 && id != arrow.TIME64 {
		return nil
	}
	unit := dt.(arrow.TemporalWithUnit).TimeUnit()
	tick := int64(unit.Multiplier())
	most, least := math.MaxInt64/tick, math.MinInt64/tick
	return func(a arrow.Array) getter {
		value := Integers(a)
		return func(i int, p unsafe.Pointer) error {
			v := value(i)
			if v > most || v < least {
				return fmt.Errorf("%d%v is too long for a time.Duration", v, unit)
			}
			*(*int64)(p) = v * tick
			return nil
		}
	}
}

func isBytes(dt arrow.DataType) bool {
	_, ok := dt.(arrow.BinaryDataType)
	return ok || dt.ID() == arrow.FIXED_SIZE_BINARY
}

// Strings returns slot i of an array of strings or bytes, without a copy.
func Strings(a arrow.Array) func(i int) string {
	if text, ok := a.(interface{ Value(int) string }); ok {
		return text.Value
	}
	binary := a.(interface{ Value(int) []byte })
	return func(i int) string {
		b := binary.Value(i)
		return unsafe.String(unsafe.SliceData(b), len(b))
	}
}

func bytesInto(t reflect.Type, dt arrow.DataType) decoder {
	binary, _ := dt.(arrow.BinaryDataType)
	ofBytes := (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
	var store func(s string, p unsafe.Pointer) error
	switch {
	case reflect.PointerTo(t).Implements(unmarshalerType) && (!ofBytes || binary != nil && binary.IsUtf8()):
		store = unmarshal(t)
	case t.Kind() == reflect.String:
		store = func(s string, p unsafe.Pointer) error { *(*string)(p) = s; return nil }
	case !ofBytes:
		return nil
	case t.Kind() == reflect.Slice:
		store = func(s string, p unsafe.Pointer) error { *(*[]byte)(p) = []byte(s); return nil }
	default:
		if fixed, ok := dt.(*arrow.FixedSizeBinaryType); ok && fixed.ByteWidth != t.Len() {
			return nil
		}
		store = func(s string, p unsafe.Pointer) error {
			if len(s) != t.Len() {
				return fmt.Errorf("%d bytes do not fit %v", len(s), t)
			}
			copy(unsafe.Slice((*byte)(p), len(s)), s)
			return nil
		}
	}
	return func(a arrow.Array) getter {
		value := Strings(a)
		return func(i int, p unsafe.Pointer) error { return store(value(i), p) }
	}
}

func unmarshal(t reflect.Type) func(s string, p unsafe.Pointer) error {
	return func(s string, p unsafe.Pointer) error {
		v := reflect.NewAt(t, p)
		v.Elem().SetZero() // or it might write into memory that an earlier row holds
		return v.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
	}
}

func decimal(t reflect.Type, dt arrow.DecimalType) decoder {
	scale := int(dt.GetScale())
	var store func(s string, p unsafe.Pointer) error
	switch {
	case scale < -maxScale || scale > maxScale:
		return nil
	case t != timeType && reflect.PointerTo(t).Implements(unmarshalerType):
		store = unmarshal(t)
	case t.Kind() == reflect.String:
		store = func(s string, p unsafe.Pointer) error { *(*string)(p) = s; return nil }
	case t.Kind() == reflect.Float64:
		store = func(s string, p unsafe.Pointer) (err error) { *(*float64)(p), err = strconv.ParseFloat(s, 64); return }
	case NumberType(t) == arrow.PrimitiveTypes.Int64 && scale == 0:
		store = func(s string, p unsafe.Pointer) (err error) {
			if *(*int64)(p), err = strconv.ParseInt(s, 10, 64); err != nil {
				return fmt.Errorf("%s does not fit %v", s, t)
			}
			return nil
		}
	default:
		return nil
	}
	// The quotient of two exact floats is the float nearest to the decimal.
	divide := t.Kind() == reflect.Float64 && !IsText(t) && scale >= 0 && scale <= 22
	return func(a arrow.Array) getter {
		narrow, ok := a.(*array.Decimal128)
		if !ok {
			wide := a.(*array.Decimal256)
			return func(i int, p unsafe.Pointer) error {
				return store(withPoint(wide.Value(i).BigInt().String(), scale), p)
			}
		}
		return func(i int, p unsafe.Pointer) error {
			v := narrow.Value(i)
			switch low := int64(v.LowBits()); {
			case v.HighBits() != low>>63:
				return store(withPoint(v.BigInt().String(), scale), p)
			case divide && low > -1<<53 && low < 1<<53:
				*(*float64)(p) = float64(low) / math.Pow10(scale)
				return nil
			default:
				return store(withPoint(strconv.FormatInt(low, 10), scale), p)
			}
		}
	}
}

const maxScale = 76

// withPoint puts the decimal point into an integer.
func withPoint(integer string, scale int) string {
	if scale <= 0 {
		return integer + strings.Repeat("0", -scale)
	}
	digits := strings.TrimPrefix(integer, "-")
	sign := integer[:len(integer)-len(digits)]
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

func pow10(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
