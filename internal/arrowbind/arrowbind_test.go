package arrowbind

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// decode reads the one value of a column into a V.
func decode[V any](t *testing.T, dt arrow.DataType, json string) (V, error) {
	var row struct{ V V }
	a, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader("["+json+"]"), array.WithUseNumber())
	require.NoError(t, err)
	bindings, err := Bind(reflect.TypeOf(row), "test", []arrow.Field{{Name: "v", Type: dt}})
	if err != nil {
		return row.V, err
	}
	var faults Faults
	bindings[0].Fill(a, 0, 1, unsafe.Pointer(&row), 0, &faults)
	if len(faults.list) > 0 {
		return row.V, faults.list[0]
	}
	return row.V, nil
}

func gives[V any](t *testing.T, dt arrow.DataType, json string, want V) {
	t.Helper()
	got, err := decode[V](t, dt, json)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func fails[V any](t *testing.T, dt arrow.DataType, json, want string) {
	t.Helper()
	_, err := decode[V](t, dt, json)
	assert.ErrorContains(t, err, want)
}

func TestValues(t *testing.T) {
	p, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	cents := &arrow.Decimal128Type{Precision: 30, Scale: 2}
	gives(t, cents, `"-0.05"`, "-0.05")
	gives(t, cents, `"0.07"`, 0.07)
	gives(t, cents, `"1234567890123456789012.25"`, 1234567890123456789012.25)
	gives(t, &arrow.Decimal128Type{Precision: 38}, `"-12"`, int64(-12))
	fails[int64](t, &arrow.Decimal128Type{Precision: 38}, `"9223372036854775808"`, "does not fit int64")
	fails[int64](t, cents, `"1"`, "cannot read")
	gives(t, fixed.Timestamp_ms, `-1`, time.UnixMilli(-1).UTC())
	gives(t, fixed.Date64, `"1969-12-31"`, time.Unix(-86400, 0).UTC())
	gives(t, fixed.Time64us, `"01:00:00"`, time.Hour)
	fails[time.Duration](t, fixed.Duration_s, `99999999999`, "too long")
	fails[[2]int](t, arrow.ListOf(p.Int32), `[1]`, "1 elements does not fit [2]int")
	fails[[]int](t, arrow.ListOf(p.Int32), `[1, null]`, "a null")
	gives(t, arrow.ListOf(p.Uint8), `[1, 2]`, []byte{1, 2})
	gives(t, arrow.BinaryTypes.String, `""`, []byte{})

	type pair struct{ Key, Value int }
	const twice = `[{"key":1,"value":2},{"key":1,"value":3}]`
	fails[map[int]int](t, arrow.MapOf(p.Int8, p.Int8), twice, "same key twice")
	gives(t, arrow.MapOf(p.Int8, p.Int8), twice, []pair{{1, 2}, {1, 3}})
}

func TestHalfFloat(t *testing.T) {
	for bits, want := range map[uint16]float64{
		0x0001: 0x1p-24, 0x83ff: -1023 * 0x1p-24, 0x0400: 0x1p-14, 0x3c00: 1, 0x7bff: 65504, 0xfc00: math.Inf(-1),
	} {
		assert.Equal(t, want, float64(halfFloat(bits)))
	}
}

func TestEncoderCutsRecordsByBytes(t *testing.T) {
	type row struct{ S string }
	e, err := NewEncoder[row]("test", 1000, 1<<20)
	require.NoError(t, err)
	rows := make([]row, 12)
	for i := range rows {
		rows[i].S = strings.Repeat("x", 300_000)
	}
	var sizes []int64
	require.NoError(t, e.Write(rows, func(rec arrow.Record) error { sizes = append(sizes, rec.NumRows()); return nil }))
	assert.Equal(t, []int64{4, 4, 4}, sizes)
}
