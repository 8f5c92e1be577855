package csvio

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func typesOf(rec arrow.Record) string {
	var types []string
	for _, f := range rec.Schema().Fields() {
		types = append(types, f.Type.String())
	}
	return strings.Join(types, " ")
}

func printRecords(t testing.TB, records []arrow.Record, opts ...WriteOption) string {
	var out strings.Builder
	config, err := newWriteConfig(opts)
	require.NoError(t, err)
	e := batchEncoder{newLineWriter(&out, config)}
	require.NoError(t, e.Write(records))
	require.NoError(t, e.Close())
	return out.String()
}

func TestSavedFormsGiveTheSameBatches(t *testing.T) {
	for name, text := range savedForms() {
		records, err := readRecords(save(t, text), SplitBytes(32))
		if assert.NoError(t, err, name) {
			assert.Equal(t, "date32 utf8 utf8 int64 float64 bool", typesOf(records[0]), name)
			assert.Equal(t, clean, printRecords(t, records), name)
		}
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	for _, c := range []struct{ in, want, out string }{
		{"1|-2|", "int64", "1|-2|"},
		{"1|007", "utf8", `"1"|007`},
		{"+1|+2", "utf8", ""},
		{"1|2.5|NaN|1e-07", "float64", "1.0|2.5|NaN|1e-07"},
		{"0.10000000000000001", "float64", "0.1"},
		{"1|18446744073709551615", "uint64", ""},
		{"-1|18446744073709551615", "utf8", `"-1"|"18446744073709551615"`},
		{"9007199254740993|0.5", "utf8", `"9007199254740993"|"0.5"`},
		{"0.12345678901234567890123", "utf8", ""},
		{"1e+999", "utf8", ""},
		{"12E3|0x10|1_000|5.", "utf8", ""},
		{`"1"|"2"`, "utf8", ""},
		{`"1,5"|"100,200"`, "utf8", ""},
		{"NA|x|", "utf8", ""},
		{"|", "utf8", ""},
		{"yes|no", "utf8", ""},
		{"03/04/2026", "utf8", ""},
		{"1-Mar-05", "utf8", ""},
		{"0001-01-01|9999-12-31", "date32", ""},
		{"2026-03-02|2026-03-02 10:00:00", "timestamp[us]", "2026-03-02T00:00:00|2026-03-02T10:00:00"},
		{"1969-12-31T23:59:59.000000001Z", "timestamp[ns, tz=UTC]", ""},
		{"2026-03-02T10:00:00+02:00", "utf8", ""},
		{"2026-03-02T10:00:00Z|2026-03-02T10:00:00", "utf8", ""},
	} {
		table := func(values string) string { return "k,v\n0," + strings.ReplaceAll(values, "|", "\n0,") + "\n" }
		if c.out == "" {
			c.out = c.in
		}
		records, err := readRecords(save(t, table(c.in)), SplitBytes(1))
		require.NoError(t, err, c.in)
		for _, rec := range records {
			assert.Equal(t, "int64 "+c.want, typesOf(rec), c.in)
		}
		assert.Equal(t, table(c.out), printRecords(t, records), c.in)
	}
}

func TestHeadersWithoutAStruct(t *testing.T) {
	for in, want := range map[string]string{
		",a\n0,1\n":                 "column1,a\n0,1\n",
		"a,a,a_2\n1,2,3\n":          "a,a_3,a_2\n1,2,3\n",
		"a,b,\n1,2,3\n":             "a,b,column3\n1,2,3\n",
		"a,,c\nx,y,z\nu,v,w\n":      "a,column2,c\nx,y,z\nu,v,w\n",
		"a,,c\nx,y,z\n1,2,3\n":      "a,column2,c\nx,y,z\n\"1\",\"2\",\"3\"\n",
		"a,b\n":                     "a,b\n",
		"a,b\n,\n1,2\n":             "a,b\n,\n1,2\n",
		"name\nx\n\ny\n":            "name\nx\n\ny\n",
		"Title\n\nid,2026\nx,1\n":   "id,2026\nx,1\n",
		"a,b\n\"x;y;z\",1\n2;3,4\n": "a,b\n\"x;y;z\",1\n\"2;3\",4\n",
	} {
		records, err := readRecords(save(t, in))
		require.NoError(t, err, in)
		assert.Equal(t, want, printRecords(t, records), in)
	}
	for _, ragged := range []string{"name\nSmith, John\nDoe, Jane\n", "a,b\nx,y,z\nu,v,w\n", "a,b\n1,2,3\n4,5,6\n", "a,b\nx,y,z\n4,5,6\n"} {
		_, err := readRecords(save(t, ragged))
		assert.ErrorContains(t, err, "in.csv:2: ", "a first row must not be dropped as a title")
	}
}

func TestOneSchemaForAllFiles(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	put("1.csv", "id,price\n1,2\n")
	put("2.csv", "Price;ID\n2,5;x\n")
	records, err := readRecords(dir)
	require.NoError(t, err)
	assert.Equal(t, "id,price\n\"1\",2.0\nx,2.5\n", printRecords(t, records))
	put("3.csv", "id\n1\n")
	_, err = readRecords(dir)
	assert.ErrorContains(t, err, `3.csv: missing column "price"`)
	put("3.csv", "id,price,more\n")
	_, err = readRecords(dir)
	assert.ErrorContains(t, err, `3.csv: it has the column "more"`)
}
