package main

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/millrace/millrace/internal/value/arrays"
)

// ranker appends bytes that sort as the value in a slot does. For a NaN it returns nil.
type ranker func(b []byte, i int) []byte

const signBit = 1 << 63

// rankerOf returns nil if the values have no order.
func rankerOf(a arrow.Array) ranker {
	word := binary.BigEndian.AppendUint64
	switch a := a.(type) {
	case array.ExtensionArray:
		return rankerOf(a.Storage())
	case *array.Dictionary:
		if rank := rankerOf(a.Dictionary()); rank != nil {
			return func(b []byte, i int) []byte { return rank(b, a.GetValueIndex(i)) }
		}
	case *array.Boolean:
		return func(b []byte, i int) []byte { return append(b, a.ValueStr(i)...) }
	case *array.Decimal128:
		return func(b []byte, i int) []byte {
			return word(word(b, uint64(a.Value(i).HighBits())^signBit), a.Value(i).LowBits())
		}
	case *array.Decimal256:
		return func(b []byte, i int) []byte {
			words := a.Value(i).Array()
			return word(word(word(word(b, words[3]^signBit), words[2]), words[1]), words[0])
		}
	case *array.Date32, *array.Date64, *array.Time32, *array.Time64, *array.Timestamp, *array.Duration:
		value := arrays.Integers(a)
		return func(b []byte, i int) []byte { return word(b, uint64(value(i))^signBit) }
	}
	switch dt := a.DataType(); {
	case arrays.IsBytes(dt):
		value := arrays.Strings(a)
		return func(b []byte, i int) []byte { return append(b, value(i)...) }
	case arrays.IsNumber(dt):
		return numberRanker(a)
	}
	return nil
}

func numberRanker(a arrow.Array) ranker {
	value, as := arrays.Numbers(a), arrow.FLOAT64
	if id := a.DataType().ID(); arrow.IsUnsignedInteger(id) {
		as = arrow.UINT64
	} else if arrow.IsInteger(id) {
		as = arrow.INT64
	}
	return func(b []byte, i int) []byte {
		bits, _ := value(i).Bits(as, 8)
		switch {
		case as == arrow.FLOAT64 && math.IsNaN(math.Float64frombits(bits)):
			return nil
		case as == arrow.FLOAT64 && bits >= signBit:
			bits = ^bits
		case as != arrow.UINT64:
			bits ^= signBit
		}
		return binary.BigEndian.AppendUint64(b, bits)
	}
}
