package anytable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFormatOf(t *testing.T) {
	for _, c := range []struct{ name, head, want string }{
		{"a.csv", "PAR1\x15\x00", "parquet"},
		{"a", "PAR1,PAR2\n", "csv"},
		{"a", "ARROW1\x00\x00", "arrow"},
		{"a.Parquet", "", "parquet"},
		{"a.csv.gz", "[id],x", "csv"},
		{"a.CSV.bz2", "[id],x", "csv"},
		{"a.txt", "\xef\xbb\xbf\n {", "jsonl"},
		{"a", "\xfe\xff\x00[", "jsonl"},
	} {
		assert.Equal(t, c.want, formatOf(c.name, []byte(c.head)), "%q", c)
	}
}
