package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func totals(t *testing.T, text string, args ...string) ([]string, error) {
	dir := t.TempDir()
	input, output := filepath.Join(dir, "sales.csv"), filepath.Join(dir, "out")
	require.NoError(t, os.WriteFile(input, []byte(text), 0o600))
	err := run(t.Context(), append(args, "-input", input, "-output", output))
	shards, _ := filepath.Glob(filepath.Join(output, "part-*"))
	var lines []string
	for _, shard := range shards {
		data, err := os.ReadFile(shard)
		require.NoError(t, err)
		lines = append(lines, strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })...)
	}
	return lines, err
}

func TestTotals(t *testing.T) {
	data, err := os.ReadFile("sales.csv")
	require.NoError(t, err)
	sample := string(data)
	european := strings.NewReplacer("Gadget,", "Gadget,", ",", ";", ".", ",").Replace(sample)
	for name, text := range map[string]string{
		"sample":         sample,
		"european":       regexp.MustCompile(`2026-(..)-(..)`).ReplaceAllString(european, "$2/$1/2026"),
		"stray spaces":   strings.Replace(sample, ",North,", ", North ,", 1),
		"full-width":     strings.Replace(sample, "North", "Ｎｏｒｔｈ", 1),
		"trailing minus": strings.Replace(sample, ",-1,", ",1-,", 1),
		"accents apart":  strings.Replace(sample, "ü", "u\u0308", 1),
	} {
		for _, runner := range []string{"direct", "adaptive"} {
			lines, err := totals(t, text, "-runner", runner)
			require.NoError(t, err, name)
			assert.ElementsMatch(t, []string{"North\t2026-03\t43\t73.97", "South\t2026-03\t1\t1249.50",
				"South\t2026-04\t5\t99.95", "Zürich\t2026-04\t1525\t1133.75"}, lines, name)
		}
	}
}

func TestAmbiguityNamesItsFlag(t *testing.T) {
	const text = "date,region,product,quantity,price,paid\n03/04/2026,North,Widget,-1,0.125,true\n"
	lines, err := totals(t, text)
	assert.ErrorContains(t, err, `sales.csv:2: column "date": "03/04/2026" is ambiguous`)
	assert.ErrorContains(t, err, "-date-order")
	assert.Empty(t, lines)

	lines, err = totals(t, text, "-date-order", "dmy")
	require.NoError(t, err)
	assert.Equal(t, []string{"North\t2026-04\t-1\t-0.13"}, lines)

	_, err = totals(t, strings.Replace(text, "0.125", "NaN", 1), "-date-order", "dmy")
	assert.ErrorContains(t, err, "NaN is not an amount of money")
}
