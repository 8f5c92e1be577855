package parquetio_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/parquetio"
)

// corpus returns the directory of files from apache/parquet-testing.
func corpus(t *testing.T) string {
	dir := filepath.Join("..", "..", "..", "shared", "testdata", "parquet")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public test files are not in ../shared")
	}
	return dir
}

// TestCorpus compares each file, and our copy of it, with what pyarrow reads.
func TestCorpus(t *testing.T) {
	dir := corpus(t)
	var expected map[string]struct {
		NumRows    int `json:"num_rows"`
		Schema     []arrowField
		Rows       []map[string]any
		TrueMicros []any `json:"true_micros"`
	}
	raw, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	require.NoError(t, err)
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&expected))
	files, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	require.NoError(t, err)
	require.Len(t, expected, len(files))
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			for i, micros := range want.TrueMicros {
				want.Rows[i]["a"] = micros
			}
			records := load[arrow.Record](t, filepath.Join(dir, name))
			var fields []arrowField
			for _, f := range records[0].Schema().Fields() {
				fields = append(fields, arrowField{f.Name, f.Nullable})
			}
			assert.Equal(t, want.Schema, fields)
			rows := plainRows(records)
			require.Len(t, rows, want.NumRows)
			for i, row := range want.Rows {
				require.Equal(t, canonical(row), rows[i], "row %d", i)
			}
			require.Equal(t, rows, plainRows(load[arrow.Record](t, store(t, records))))
		})
	}
}

type arrowField struct {
	Name     string
	Nullable bool
}

// canonical spells the numbers in decoded JSON as plain does.
func canonical(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for k := range v {
			v[k] = canonical(v[k])
		}
	case []any:
		for i := range v {
			v[i] = canonical(v[i])
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && bytes.ContainsAny([]byte(v), ".eE") {
			return float(f)
		}
	}
	return v
}

func float(f float64) string {
	if math.IsInf(f, 0) {
		return map[bool]string{true: "Infinity", false: "-Infinity"}[f > 0]
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

func plainRows(records []arrow.Record) (rows []any) {
	for _, rec := range records {
		all := array.RecordToStructArray(rec)
		for i := range all.Len() {
			rows = append(rows, plain(all, i))
		}
	}
	return rows
}

// plain returns a slot in the form of the expected rows.
func plain(a arrow.Array, i int) any {
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		return nil
	}
	switch a := a.(type) {
	case *array.Struct:
		row := map[string]any{}
		for j, f := range a.DataType().(*arrow.StructType).Fields() {
			row[f.Name] = plain(a.Field(j), i)
		}
		return row
	case array.ListLike:
		list := []any{}
		lo, hi := a.ValueOffsets(i)
		for j := int(lo); j < int(hi); j++ {
			if m, ok := a.(*array.Map); ok {
				list = append(list, []any{plain(m.Keys(), j), plain(m.Items(), j)})
			} else {
				list = append(list, plain(a.ListValues(), j))
			}
		}
		return list
	case *array.Boolean:
		return a.Value(i)
	case *array.String:
		return a.Value(i)
	case interface{ Value(int) []byte }:
		return base64.StdEncoding.EncodeToString(a.Value(i))
	case *array.Float16:
		return float(float64(a.Value(i).Float32()))
	case *array.Float32:
		return float(float64(a.Value(i)))
	case *array.Float64:
		return float(a.Value(i))
	case *array.Decimal128:
		return a.Value(i).ToString(a.DataType().(*arrow.Decimal128Type).Scale)
	case *array.Timestamp:
		return json.Number(fmt.Sprint(int64(a.Value(i))))
	}
	return json.Number(a.ValueStr(i))
}

func TestCorpusIntoStructs(t *testing.T) {
	dir := corpus(t)
	at := func(name string) string { return filepath.Join(dir, name+".parquet") }

	stamps := load[struct{ A *time.Time }](t, at("int96_from_spark"))
	require.Len(t, stamps, 6)
	assert.Equal(t, time.Date(9999, 12, 31, 3, 0, 0, 0, time.UTC), *stamps[2].A)
	assert.Nil(t, stamps[4].A)
	assert.Equal(t, int64(9089380393200000000), stamps[5].A.UnixMicro())
	_, err := tryLoad[arrow.Record](t, at("int96_from_spark"), parquetio.Int96Unit(arrow.Nanosecond))
	assert.ErrorContains(t, err, "1677 to 2262")

	type impala struct {
		ID            int64
		BoolCol       bool
		FloatCol      float64
		DateStringCol string
		TimestampCol  time.Time
	}
	assert.Equal(t, impala{5, false, float64(float32(1.1)), "03/01/09", time.Date(2009, 3, 1, 0, 1, 0, 0, time.UTC)},
		load[impala](t, at("alltypes_plain"))[1])

	for _, name := range []string{"int32_decimal", "byte_array_decimal", "fixed_length_decimal"} {
		assert.Equal(t, "24.00", load[struct{ Value string }](t, at(name))[23].Value)
		assert.Equal(t, 24.0, load[struct{ Value float64 }](t, at(name))[23].Value)
	}
	assert.Equal(t, [][]int{{1, 2}, {3, 4}}, load[struct{ A [][]int }](t, at("old_list_structure"))[0].A)
	assert.Equal(t, map[int32]*int32{4: nil, 5: nil, 6: nil}, load[struct{ MyMap map[int32]*int32 }](t, at("map_no_value"))[1].MyMap)
	assert.Equal(t, float32(-2), *load[struct{ X *float32 }](t, at("float16_nonzeros_and_nans"))[2].X)

	phones := load[struct {
		PhoneNumbers *struct{ Phone []struct{ Kind *string } }
	}](t, at("repeated_no_annotation"))
	assert.Nil(t, phones[0].PhoneNumbers)
	assert.Empty(t, phones[2].PhoneNumbers.Phone)
	assert.Equal(t, "home", *phones[4].PhoneNumbers.Phone[0].Kind)
}
