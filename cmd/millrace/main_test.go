package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/value/show"
	"github.com/millrace/millrace/io/persistent"
	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/sdk"
)

type fruit struct{ Name string }

func newStore(t *testing.T) string {
	dir, p := t.TempDir(), sdk.NewPipeline()
	fruits := sdk.Create(p, fruit{"fig"}, fruit{"pear"}, fruit{"plum"})
	persistent.Keep(fruits, dir, "all").Parallelism(1)
	persistent.KeepKeyed(sdk.KeyBy(fruits, func(f fruit) string { return f.Name }), dir, "by-name").Parallelism(1)
	_, err := p.Run(t.Context(), direct.New())
	require.NoError(t, err)
	return dir
}

// millrace runs the command, which must end with the status.
func millrace(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	require.Equal(t, status, run(t.Context(), args, &out, &errs), "%q: %s", args, &errs)
	assert.Equal(t, status == 0, errs.Len() == 0)
	return out.String(), errs.String()
}

func TestList(t *testing.T) {
	dir := newStore(t)
	out, _ := millrace(t, 0, "list", dir)
	assert.Regexp(t, `^NAME +ROWS +SIZE +CREATED +KEY +VALUE
all +3 +[\d.]+ \w+ +\S+Z +- +main.fruit
by-name +3 +[\d.]+ \w+ +\S+Z +string +main.fruit
$`, out)

	want, err := persistent.List(t.Context(), dir)
	require.NoError(t, err)
	for _, args := range [][]string{{"list", "-json", dir}, {"list", dir, "--json"}, {"-dir", dir, "-json", "list"}, {"list", "-json", "--", dir}} {
		var got []persistent.Info
		out, _ = millrace(t, 0, args...)
		require.NoError(t, json.Unmarshal([]byte(out), &got))
		assert.Equal(t, want, got)
	}
	out, _ = millrace(t, 0, "list", "-json", t.TempDir())
	assert.Equal(t, "[]\n", out)
	out, errs := millrace(t, 1, "list", filepath.Join(dir, "typo"))
	assert.Empty(t, out)
	assert.Contains(t, errs, "typo")
}

func TestListGoesOnPastDamage(t *testing.T) {
	dir := newStore(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "all", "millrace-result.json"), []byte("\x1b[2J"), 0o666))
	out, errs := millrace(t, 1, "list", dir)
	assert.Contains(t, out, "by-name")
	assert.Regexp(t, `^millrace: persistent result "all" .*corrupt[^\n\x1b]*\n$`, errs)
}

func TestInspect(t *testing.T) {
	dir := newStore(t)
	out, _ := millrace(t, 0, "inspect", dir, "by-name", "-verify")
	for _, line := range []string{`name +by-name`, `rows +3`, `buckets +256`, `key +string`, `  shape +struct\{Name string\}`, `checksums +all match`, `3 .*\.arrow`} {
		assert.Regexp(t, "(?m)^"+line+"$", out)
	}

	var info persistent.Info
	out, _ = millrace(t, 0, "inspect", "-json", "-dir", dir, "all")
	require.NoError(t, json.Unmarshal([]byte(out), &info))
	require.Len(t, info.Files, 1)
	require.NoError(t, os.WriteFile(info.Files[0].Path, make([]byte, info.Bytes), 0o666))
	_, errs := millrace(t, 1, "inspect", "-verify", dir, "all")
	assert.Contains(t, errs, "checksum does not match")

	_, errs = millrace(t, 1, "inspect", dir, "none")
	assert.Contains(t, errs, "no such result")
}

func TestDrop(t *testing.T) {
	dir := newStore(t)
	_, errs := millrace(t, 1, "drop", filepath.Join(dir, "by-name"), "../all")
	assert.Contains(t, errs, "cannot name")

	out, errs := millrace(t, 1, "drop", dir, "none", "all", "nothing")
	assert.Equal(t, "dropped all\n", out)
	assert.Equal(t, 2, strings.Count(errs, "no such result\n"))

	out, _ = millrace(t, 0, "drop", "-json", dir, "by-name")
	assert.JSONEq(t, `{"dropped": ["by-name"]}`, out)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{{"help"}, {"-h"}, {"drop", "--help"}} {
		out, _ := millrace(t, 0, args...)
		assert.Equal(t, usage, out)
	}
	for _, args := range [][]string{
		{}, {"frob"}, {"list"}, {"list", "d", "x"}, {"list", "-x", "d"}, {"list", "-dir"}, {"inspect", "d"},
		{"inspect", "d", "x", "y"}, {"drop", "d"}, {"drop", "-verify", "d", "x"}, {"drop", "-dir", "", "x", "y"},
	} {
		out, errs := millrace(t, 2, args...)
		assert.Empty(t, out)
		assert.Contains(t, errs, "Usage:")
	}
}

func TestStoredTextStaysText(t *testing.T) {
	const text = "é\x1b[2J\n\t\r\u009b\u202e\x7f\U000e0001"
	typ := persistent.Type{Name: text, Shape: text, Arrow: text}
	info := persistent.Info{Name: "r", Key: &typ, Value: typ, Files: []persistent.File{{Path: text}}}
	list := formatList([]persistent.Info{info})
	assert.Equal(t, 2, strings.Count(string(list), "\n"))
	assert.Equal(t, `é\x1b[2J\n\t\r\u009b\u202e\x7f\U000e0001\xff`, show.Safe(text+"\xff"))

	encoded, err := formatJSON(info, nil)
	require.NoError(t, err)
	var decoded persistent.Info
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, info, decoded)

	_, errs := millrace(t, 1, "list", filepath.Join(t.TempDir(), text))
	for _, out := range []string{string(list), string(formatInfo(info, false)), string(encoded), errs} {
		assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", out)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestOutputThatFails(t *testing.T) {
	var errs strings.Builder
	assert.Equal(t, 1, run(t.Context(), []string{"list", t.TempDir()}, fullDisk{}, &errs))
	assert.Equal(t, "millrace: disk full\n", errs.String())
}
