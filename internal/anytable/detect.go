package anytable

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"strings"

	"github.com/millrace/millrace/internal/fileio"
)

var extensions = map[string]string{
	".parquet": "parquet", ".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow",
	".csv": "csv", ".tsv": "csv", ".json": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl",
}

// detect tells the format of the first file that matches a pattern and is not empty.
func detect(ctx context.Context, pattern string) (string, error) {
	files, err := fileio.Match(ctx, pattern)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if head, err := headOf(ctx, file); err != nil || len(head) > 0 {
			return formatOf(file.Path, head), err
		}
	}
	return formatOf(files[0].Path, nil), nil
}

// headOf returns the first bytes of a file, decompressed.
func headOf(ctx context.Context, file fileio.File) ([]byte, error) {
	r, err := fileio.OpenAll(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(r, 4096))
}

// formatOf goes by a binary format's signature, then by the name, and then by
// how the text starts.
func formatOf(name string, head []byte) string {
	starts := func(s string) bool { return bytes.HasPrefix(head, []byte(s)) }
	switch {
	case starts("PAR1\x15"): // the signature, and the first field of a page or the footer
		return "parquet"
	case starts("ARROW1\x00\x00"), starts("\xff\xff\xff\xff"):
		return "arrow"
	}
	name = strings.ToLower(name)
	ext := path.Ext(name) // which may be a compressor's, after the format's
	if format := cmp.Or(extensions[ext], extensions[path.Ext(strings.TrimSuffix(name, ext))]); format != "" {
		return format
	}
	for _, b := range head {
		switch b {
		case ' ', '\t', '\r', '\n', 0, 0xef, 0xbb, 0xbf, 0xfe, 0xff: // space, UTF-16 padding, byte order marks
		case '{', '[':
			return "jsonl"
		default:
			return "csv"
		}
	}
	return "csv"
}
