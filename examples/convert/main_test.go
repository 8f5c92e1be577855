package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func convert(t *testing.T, input, to string, flags ...string) string {
	output := filepath.Join(t.TempDir(), "out")
	require.NoError(t, run(t.Context(), append([]string{"-input", input, "-output", output, "-to", to}, flags...)))
	return output
}

func lines(t *testing.T, dir string) (all []string) {
	shards, err := filepath.Glob(filepath.Join(dir, "part-*"))
	require.NoError(t, err)
	for _, shard := range shards {
		text, err := os.ReadFile(shard)
		require.NoError(t, err)
		all = append(all, strings.Fields(string(text))...)
	}
	return all
}

func TestThroughEveryFormat(t *testing.T) {
	want := []string{"id,name,price,paid", "1,tea,2.5,true", "2,,0.25,false"}
	input := filepath.Join(t.TempDir(), "no-extension")
	require.NoError(t, os.WriteFile(input, []byte(strings.Join(want, "\n")), 0o600))
	for _, runner := range []string{"direct", "adaptive"} {
		at := input
		for _, to := range []string{"parquet", "arrow", "jsonl", "arrow", "parquet", "csv"} {
			at = convert(t, at, to, "-runner", runner)
		}
		assert.Equal(t, want, lines(t, at), runner)
	}
}

func TestEveryPublicParquetFile(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join("..", "..", "..", "shared", "testdata", "parquet", "*.parquet"))
	if len(files) == 0 {
		t.Skip("the public test files are not in ../shared")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			convert(t, file, "csv")
			around := convert(t, convert(t, file, "arrow"), "parquet")
			assert.ElementsMatch(t, lines(t, convert(t, file, "jsonl")), lines(t, convert(t, around, "jsonl")))
		})
	}
}

func TestAnEmptyPartTellsNoFormat(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "000000_0"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "000001_0"), []byte(`{"id":1}`), 0o600))
	assert.Equal(t, []string{"id", "1"}, lines(t, convert(t, dir, "csv")))
}

func TestTheFormatInsideBzip2(t *testing.T) {
	input := filepath.Join(t.TempDir(), "dump.bz2")
	packed := "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x51\x99\x3a\xf8\x00\x00\x03\xd9\x80\x00\x10\x10\x00\x20\x10\x04\x20\x00\x0a\x20\x00\x22\x03\x1a\x84\x30\x20\x64\x66\x43\xc5\xdc\x91\x4e\x14\x24\x14\x66\x4e\xbe\x00"
	require.NoError(t, os.WriteFile(input, []byte(packed), 0o600))
	assert.Equal(t, []string{"id", "1"}, lines(t, convert(t, input, "csv")))
}

func TestErrorsNameTheFlag(t *testing.T) {
	input := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(input, []byte("city\nZ\xfcrich\n"), 0o600))
	assert.ErrorContains(t, run(t.Context(), []string{"-input", input, "-output", t.TempDir(), "-to", "jsonl"}), "here the flag -encoding")
	assert.Equal(t, []string{`{"city":"Zürich"}`}, lines(t, convert(t, input, "jsonl", "-encoding", "windows-1252")))
}

func TestBadArguments(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), nil), "required")
	assert.ErrorContains(t, run(t.Context(), []string{"-input", "main.go", "-output", t.TempDir(), "-to", "xml"}), `-to "xml"`)
	assert.ErrorContains(t, run(t.Context(), []string{"-input", "nowhere", "-output", t.TempDir(), "-to", "csv"}), "nowhere")
}

func TestPartitionAndAppend(t *testing.T) {
	input := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(input, []byte("id,city,day\n1,Lund,2026-03-01\n2,,2026-03-02\n"), 0o600))
	table := convert(t, input, "parquet", "-partition-by", "day,city")
	assert.DirExists(t, filepath.Join(table, "day=2026-03-01", "city=Lund"))
	convert(t, input, "parquet", "-partition-by", "day,city", "-append", "-output", table)
	got := slices.DeleteFunc(lines(t, convert(t, table, "csv")), func(line string) bool { return line == "id,day,city" })
	assert.ElementsMatch(t, slices.Repeat([]string{"1,2026-03-01,Lund", "2,2026-03-02,"}, 2), got)
}
