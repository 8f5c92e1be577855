package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"golang.org/x/term"

	"github.com/millrace/millrace/internal/format/jsonval"
	"github.com/millrace/millrace/internal/value/show"
)

// cellWidth is the most characters that a table shows of a value.
const cellWidth = 40

func headCommand(flags *flag.FlagSet) action {
	n := flags.Uint("n", 10, "the number of `rows`")
	asJSON := flags.Bool("json", false, "print each row whole, as a line of JSON")
	return func(ctx context.Context, t *tableCommand) ([]byte, error) {
		b, err := t.glance(ctx, int64(min(*n, 1<<30)))
		if err != nil {
			return nil, err
		} else if *asJSON {
			return jsonLines(b.records)
		}
		rows, err := cellsOf(b)
		if err != nil {
			return nil, err
		}
		out := table(rows)
		if f, ok := t.stdout.(*os.File); ok {
			if width, _, err := term.GetSize(int(f.Fd())); err == nil && widest(out) > width {
				return sideways(rows, width), nil
			}
		}
		return out, nil
	}
}

// cellsOf returns the columns' names, and then the rows.
func cellsOf(b beginning) ([][]string, error) {
	rows := make([][]string, 1)
	for _, f := range b.schema.Fields() {
		rows[0] = append(rows[0], f.Name)
	}
	for _, rec := range b.records {
		part := make([][]string, rec.NumRows())
		for c, f := range b.schema.Fields() {
			cells, err := jsonval.NewCells(f, rec.Column(c))
			for i := 0; i < len(part) && err == nil; i++ {
				text := []byte("NULL")
				if !cells.IsNull(i) {
					text, err = spell(cells, nil, i)
				}
				part[i] = append(part[i], brief(string(text)))
			}
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", f.Name, err)
			}
		}
		rows = append(rows, part...)
	}
	return rows, nil
}

// spell appends a value that is not null. Binary data is text if it can be, as old writers store strings so.
func spell(cells *jsonval.Cells, b []byte, i int) ([]byte, error) {
	start := len(b)
	b, err := cells.Append(b, i)
	if cells.Form == jsonval.Binary {
		if raw, _ := base64.StdEncoding.AppendDecode(nil, b[start:]); utf8.Valid(raw) {
			return append(b[:start], raw...), err
		}
		return fmt.Appendf(b[:start], "base64:%s", string(b[start:])), err
	}
	return b, err
}

func brief(text string) string {
	if text == "" {
		return `""`
	}
	return show.Cut(text, cellWidth)
}

func widest(text []byte) (width int) {
	for line := range bytes.Lines(text) {
		width = max(width, utf8.RuneCount(line)-1)
	}
	return width
}

// sideways gives each column a line, in blocks of as many rows as fit a narrow terminal.
func sideways(rows [][]string, width int) (out []byte) {
	block := func(lo, hi int) []byte {
		lines := make([][]string, len(rows[0]))
		for c, name := range rows[0] {
			lines[c] = []string{name}
			for _, row := range rows[lo:hi] {
				lines[c] = append(lines[c], row[c])
			}
		}
		return table(lines)
	}
	for lo := 1; lo == 1 || lo < len(rows); {
		hi := min(lo+1, len(rows))
		for hi < len(rows) && widest(block(lo, hi+1)) <= width {
			hi++
		}
		out, lo = append(append(out, block(lo, hi)...), '\n'), max(hi, 2)
	}
	return out[:len(out)-1]
}

func jsonLines(records []arrow.Record) ([]byte, error) {
	var out []byte
	for _, rec := range records {
		object, err := jsonval.NewObjects(rec.Schema().Fields(), rec.Columns())
		for i := 0; err == nil && i < int(rec.NumRows()); i++ {
			out, err = object(out, i)
			out = append(out, '\n')
		}
		if err != nil {
			return nil, err
		}
	}
	return safeJSON(string(out)), nil
}
