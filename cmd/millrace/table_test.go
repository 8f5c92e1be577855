package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func file(t *testing.T, name, text string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
	return name
}

const sales = "id,item,price,day\n1,tea,-2.5,2026-03-01\n2,,10.25,2026-02-01\n-30,tea,9,2026-03-01\n"

func TestEveryFormatLooksTheSame(t *testing.T) {
	at := file(t, "sales", sales)
	for _, format := range []string{"csv", "parquet", "arrow"} {
		out := filepath.Join(t.TempDir(), "out."+format)
		millrace(t, 0, "convert", at, out)
		at = out
		got, _ := millrace(t, 0, "head", "-n", "2", at)
		assert.Equal(t, "id  item  price  day\n1   tea   -2.5   2026-03-01\n2   NULL  10.25  2026-02-01\n", got)
		got, _ = millrace(t, 0, "schema", at)
		assert.Regexp(t, `^`+format+`.*\n\nCOLUMN +TYPE\nid +int64\nitem +string\nprice +float64\nday +date32\n$`, got)
		got, _ = millrace(t, 0, "stats", at)
		assert.Equal(t, `3 rows

COLUMN  TYPE     NULLS  DISTINCT  MIN         MAX         COMMONEST
id      int64    0      3         -30         2
item    string   1      1         tea         tea         tea (2)
price   float64  0      3         -2.5        10.25
day     date32   0      2         2026-02-01  2026-03-01  2026-03-01 (2)
`, got)
	}
	out := t.TempDir()
	millrace(t, 0, "convert", "-to", "jsonl", "-partition-by", "day", "-output", out, at)
	got, _ := millrace(t, 0, "head", "-json", "-n", "1", out)
	assert.JSONEq(t, `{"id": 2, "item": null, "price": 10.25, "day": "2026-02-01"}`, got)
}

func TestHeadOfParquetReadsLittle(t *testing.T) {
	var text strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "%d\n", uint32(i)*2654435761)
	}
	out := t.TempDir()
	millrace(t, 0, "convert", "-to", "parquet", "-column-names", "n", file(t, "n.csv.txt", text.String()), out)
	data, err := os.ReadFile(filepath.Join(out, "part-00000.parquet"))
	require.NoError(t, err)
	clear(data[len(data)/3 : len(data)*2/3]) // whatever reads these pages fails
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		http.ServeContent(w, req, "", time.Unix(1e9, 0), bytes.NewReader(data))
	}))
	defer server.Close()
	got, _ := millrace(t, 0, "head", "-n", "2", server.URL+"/n")
	assert.Equal(t, "n\n0\n2654435761\n", got)
	got, _ = millrace(t, 0, "schema", server.URL+"/n")
	assert.Regexp(t, `^parquet, [\d,]+ rows`, got)
	millrace(t, 1, "stats", server.URL+"/n")
}

func TestNoControlCharacterIsPrinted(t *testing.T) {
	const nasty = "\x1b]0;x\a\u009b\u202e"
	for _, name := range []string{
		file(t, "a.csv", "n,a"+nasty+"\n1,\"b\r\n"+nasty+"\"\n2,\"b\r\n"+nasty+"\"\n"),
		file(t, "a.jsonl", `{"a":{"\u001b\u009b":["\u001b\u202e"]}}`),
	} {
		for _, args := range [][]string{{"head"}, {"head", "-json"}, {"schema"}, {"schema", "-json"}, {"stats"}, {"stats", "-json"}, {"struct"}} {
			got, _ := millrace(t, 0, append(args, name)...)
			assert.Equal(t, -1, strings.IndexFunc(got, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }), "%q", got)
		}
	}
	_, errs := millrace(t, 1, "head", "no"+nasty)
	assert.NotContains(t, errs, "\x1b")
}

func TestANarrowTerminal(t *testing.T) {
	assert.Equal(t, "id    1  2\nname  a  b\n\nid    3\nname  c\n", string(sideways([][]string{{"id", "name"}, {"1", "a"}, {"2", "b"}, {"3", "c"}}, 11)))
	assert.Equal(t, "id\nname\n", string(sideways([][]string{{"id", "name"}}, 5)))
}

func TestMistakesAboutTables(t *testing.T) {
	name := file(t, "a.csv", "city\nZ\xfcrich\n")
	for want, args := range map[string][]string{
		"takes one path": {"head", "a", "b"}, "an output directory": {"convert", name}, "not a name in Go": {"struct", "-name", "a b", name},
	} {
		_, errs := millrace(t, 2, args...)
		assert.Contains(t, errs, want)
	}
	_, errs := millrace(t, 1, "stats", name)
	assert.Regexp(t, `^millrace: \S+a.csv:2: .*here the flag -encoding`, errs)
	got, _ := millrace(t, 0, "struct", "-encoding", "latin1", "-pointers", name)
	assert.Contains(t, got, `csvio.Read[Row](p, path, csvio.Encoding("latin1"))`)
	assert.Contains(t, got, "City *string")
}

func TestTheOutputsNameGivesItsFormat(t *testing.T) {
	in, out := file(t, "a.csv", "a,b\n1,x\n"), filepath.Join(t.TempDir(), "out.tsv.gz")
	millrace(t, 0, "convert", in, out)
	shards, err := filepath.Glob(filepath.Join(out, "part-*.gz"))
	require.NoError(t, err)
	require.Len(t, shards, 1)
	got, _ := millrace(t, 0, "head", "-separator", "\t", shards[0])
	assert.Equal(t, "a  b\n1  x\n", got)
	for _, name := range []string{"out", "out.csv.xz", "out.parquet.gz"} {
		_, errs := millrace(t, 1, "convert", in, filepath.Join(t.TempDir(), name))
		assert.Contains(t, errs, "give -to")
	}
}

func TestZerosAndWordsForNull(t *testing.T) {
	name := file(t, "a.csv", "country,n,x\nNA,NA,0.0\nUS,2,-0.0\n")
	got, _ := millrace(t, 0, "struct", name)
	assert.Regexp(t, `Country +string .*\n\tN +\*int64 .*\n\tX +float64 `, got)
	got, _ = millrace(t, 0, "stats", name)
	assert.Regexp(t, `\nx +float64 +0 +1 `, got)
}

func TestAnIntervalOfMonthsGetsNoField(t *testing.T) {
	b := array.NewMonthDayNanoIntervalBuilder(memory.DefaultAllocator)
	b.Append(arrow.MonthDayNanoInterval{Months: 1})
	column, seen := b.NewArray(), new(nulls)
	seen.child(0).look(column, nil)
	source, err := goSource("p", "T", "call", []arrow.Field{{Name: "term", Type: column.DataType()}}, seen)
	require.NoError(t, err)
	assert.Contains(t, string(source), `No field can read the column "term"`)
	assert.NotContains(t, string(source), "import")
}
