package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkward has tables whose names and values strain the generator. Each has two rows.
var awkward = map[string]string{
	"names.csv":  ",id,ID,id,\"Revenue, USD\",2nd,-,a`b\\c,名前,type\n0,1,2,3,4.5,x,y,z,w,v\n1,1,2,3,NA,x,y,z,w,\n",
	"title.csv":  "Sales\n\nday;at;paid;big\n2026-03-01;2026-03-01T10:00:00.123456789Z;true;18446744073709551615\n2026-03-02;;false;1\n",
	"deep.jsonl": `{"a":{"b":[{"c":1},null],"d":"x"},"mixed":1,"none":null,"empty":[],"a_b":1,"aB":2}` + "\n" + `{"a":null,"mixed":"s","later":2.5,"a_b":1,"aB":2}`,
}

const reader = `package main

import (
	"context"
	"encoding/json"
	"fmt"

	"MODULE/io/csvio"
	"MODULE/io/jsonio"
	"MODULE/io/parquetio"
	"MODULE/runner/direct"
	"MODULE/sdk"
)

func count[T any, O any](read func(*sdk.Pipeline, string, ...O) sdk.Collection[T], path string, show bool) {
	p := sdk.NewPipeline()
	rows := sdk.Collect(read(p, path))
	result, _ := p.Run(context.Background(), direct.New())
	all, err := rows.Slice(result)
	fmt.Println(path, len(all), err)
	for i := 0; show && i < len(all); i++ {
		text, _ := json.Marshal(all[i])
		fmt.Println(string(text))
	}
}

func main() {
`

func TestGeneratedStructsCompileAndRead(t *testing.T) {
	public := filepath.Join("..", "..", "..", "shared", "testdata", "*")
	tables, _ := filepath.Glob(filepath.Join(public, "*.parquet"))
	texts, _ := filepath.Glob(filepath.Join(public, "*.csv"))
	if tables = append(tables, texts...); len(tables) == 0 {
		t.Log("the public test files are not in ../shared, so only our own are tried")
	}
	for name, text := range awkward {
		tables = append(tables, file(t, name, text))
	}
	converted := filepath.Join(t.TempDir(), "sales.parquet")
	millrace(t, 0, "convert", file(t, "sales.csv", sales), converted)
	tables = append(tables, converted)
	program, files, want := strings.ReplaceAll(reader, "MODULE", "github.com/millrace/millrace"), map[string]string{}, []string{}
	for i, table := range tables {
		name := fmt.Sprint("T", i, "x")
		source, _ := millrace(t, 0, "struct", "-name", name, "-package", "main", table)
		assert.NotContains(t, source, "No field can read", table)
		files[filepath.Join("generated", name+".go")] = file(t, "a.go", source)
		_, own := awkward[filepath.Base(table)]
		program += fmt.Sprintf("count(%s, %q, %t)\n", regexp.MustCompile(`\w+io.Read\[\w+\]`).FindString(source), table, own)
		var stats tableStats
		text, _ := millrace(t, 0, "stats", "-json", table)
		require.NoError(t, json.Unmarshal([]byte(text), &stats))
		want = append(want, fmt.Sprintln(table, stats.Rows, nil))
		millrace(t, 0, "head", table)
	}
	files[filepath.Join("generated", "main.go")] = file(t, "main.go", program+"}\n")
	overlay, err := json.Marshal(map[string]any{"Replace": files})
	require.NoError(t, err)
	out, err := exec.CommandContext(t.Context(), "go", "run", "-gcflags=-N -l", "-overlay", file(t, "overlay.json", string(overlay)), "./generated").CombinedOutput()
	require.NoError(t, err, string(out))
	for _, line := range append(want,
		`{"Column1":0,"ID":1,"ID2":2,"ID22":3,"RevenueUsd":4.5,"Column2nd":"x","Column":"y","ABC":"z","Column名前":"w","Type":"v"}`,
		`{"Day":"2026-03-01T00:00:00Z","At":"2026-03-01T10:00:00.123456789Z","Paid":true,"Big":18446744073709551615}`,
		`{"A":null,"Mixed":"s","None":null,"Empty":null,"AB":1,"AB2":2,"Later":2.5}`,
	) {
		assert.Contains(t, string(out), line)
	}
}
