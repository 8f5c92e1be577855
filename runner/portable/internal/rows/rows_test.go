package rows_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/runner/portable/internal/rows"
)

func convert[To any](from any) (to To, err error) {
	assign, err := rows.Converter(reflect.TypeFor[To](), reflect.TypeOf(from))
	if err == nil {
		err = assign(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	}
	return to, err
}

func TestThereAndBack(t *testing.T) {
	type name string
	type inner struct {
		N uint8 `beam:"n"`
	}
	type row struct {
		Name     name `beam:"name"`
		Set, Nil *int
		List     []inner
		Map      map[int16][]byte
		F        float32
	}
	want := row{"a", new(-3), nil, []inner{{255}}, map[int16][]byte{-1: {1}}, 0.25}
	schema, err := rows.Schema(reflect.TypeFor[row]())
	require.NoError(t, err)
	wire, err := rows.Wire(schema)
	require.NoError(t, err)
	there, err := rows.Converter(wire, reflect.TypeFor[row]())
	require.NoError(t, err)
	v := reflect.New(wire).Elem()
	require.NoError(t, there(v, reflect.ValueOf(want)))
	got, err := convert[row](v.Interface())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestWhatDoesNotFit(t *testing.T) {
	_, err := convert[struct{ N int8 }](struct{ N int64 }{128})
	assert.EqualError(t, err, `field "N": 128 does not fit in int8`)
	_, err = convert[struct{ N uint32 }](struct{ N int64 }{-1})
	assert.EqualError(t, err, `field "N": -1 does not fit in uint32`)
	_, err = convert[struct{ N int }](struct{ N *int64 }{})
	assert.EqualError(t, err, `field "N": it is null: make it a pointer`)
	_, err = convert[struct{ N int }](struct{ N string }{})
	assert.EqualError(t, err, `field "N": int cannot hold a string`)
}
