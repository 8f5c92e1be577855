package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/value/show"
)

// formatJSON returns v as JSON that is safe on a terminal too, and passes an earlier error on.
func formatJSON(v any, earlier error) ([]byte, error) {
	var plain bytes.Buffer
	e := json.NewEncoder(&plain)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		return nil, errors.Join(earlier, err)
	}
	return safeJSON(plain.String()), earlier
}

// safeJSON escapes what a terminal would not simply show, in JSON with no line break inside its strings.
func safeJSON(text string) (out []byte) {
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

var trailingSpace = regexp.MustCompile(` +\n`)

// table aligns rows of cells.
func table(rows [][]string) []byte {
	var out bytes.Buffer
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = show.Safe(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // a buffer takes everything
	}
	_ = w.Flush()
	return trailingSpace.ReplaceAll(out.Bytes(), []byte("\n"))
}
