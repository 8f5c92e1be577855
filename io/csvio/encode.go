package csvio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/millrace/millrace/internal/jsonval"
	"github.com/millrace/millrace/internal/textval"
)

// lineWriter builds the records of one shard.
type lineWriter struct {
	*writeConfig
	w     io.Writer
	buf   []byte
	names []string
	// special marks the bytes that call for quotes. The other usual separators
	// are among them, so that no reader's guess goes wrong.
	special [256]bool
	scratch []byte
}

func newLineWriter(w io.Writer, c *writeConfig) lineWriter {
	l := lineWriter{writeConfig: c, w: w}
	for _, b := range []byte("\"\r\n,;\t|" + string(c.separator)) {
		l.special[b] = true
	}
	return l
}

func (l *lineWriter) header(names []string) error {
	if l.names = names; l.bom {
		l.buf = append(l.buf, "\ufeff"...)
	}
	if l.noHeader {
		return nil
	}
	for i, name := range names {
		start := len(l.buf)
		l.buf = append(l.buf, name...)
		if err := l.finish(i, start, true, false); err != nil {
			return err
		}
	}
	return nil
}

// finish turns buf[start:] into field i: defused, quoted if need be, and
// followed by a separator or a line end.
func (l *lineWriter) finish(i, start int, words, quote bool) error {
	text := l.buf[start:]
	var high byte
	for _, c := range text {
		quote = quote || l.special[c]
		high |= c
	}
	if high >= utf8.RuneSelf && !utf8.Valid(text) {
		return fmt.Errorf("column %q: %s is not valid UTF-8", l.names[i], textval.Quote(string(text)))
	}
	defuse := words && !l.raw && isFormula(textval.View(text))
	if quote || defuse || len(text) == 0 || text[0] <= ' ' || text[0] == '#' || text[len(text)-1] == ' ' || bytes.HasPrefix(text, []byte("\ufeff")) {
		l.scratch = append(l.scratch[:0], text...)
		if l.buf = append(l.buf[:start], '"'); defuse {
			l.buf = append(l.buf, '\'')
		}
		for _, c := range l.scratch {
			if l.buf = append(l.buf, c); c == '"' {
				l.buf = append(l.buf, c)
			}
		}
		l.buf = append(l.buf, '"')
	}
	return l.end(i)
}

// null writes an empty field. Alone on a line, where many readers would skip
// it, it gets quotes unless they would make it an empty text.
func (l *lineWriter) null(i int, textual bool) error {
	if len(l.names) == 1 && !textual {
		l.buf = append(l.buf, `""`...)
	}
	return l.end(i)
}

func (l *lineWriter) end(i int) error {
	if i < len(l.names)-1 {
		l.buf = append(l.buf, byte(l.separator))
		return nil
	}
	if l.buf = append(l.buf, '\n'); len(l.buf) < 64<<10 {
		return nil
	}
	return l.Close()
}

// Close writes what is buffered.
func (l *lineWriter) Close() error {
	_, err := l.w.Write(l.buf)
	l.buf = l.buf[:0]
	return err
}

// isFormula reports whether a spreadsheet would evaluate text. A signed number
// or a lone sign is harmless.
func isFormula(text string) bool {
	if text == "" || text[0] >= 'A' && text[0] < utf8.RuneSelf {
		return false
	}
	if text[0] == '\t' || text[0] == '\r' {
		return true
	}
	text = strings.TrimSpace(text)
	switch first, n := utf8.DecodeRuneInString(text); first {
	case '=', '@', '＝', '＠':
		return true
	case '+', '-', '＋', '－':
		return strings.Trim(text[n:], "0123456789.,") != ""
	}
	return false
}

// rowEncoder writes structs.
type rowEncoder[T any] struct {
	lineWriter
	columns []outColumn
}

type outColumn struct {
	offset            uintptr
	nullable, pointer bool
	class             textval.Class
	print             textval.Printer
}

func newRowEncoder[T any](w io.Writer, c *writeConfig) (*rowEncoder[T], error) {
	fields, err := structFields(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	e := &rowEncoder[T]{lineWriter: newLineWriter(w, c)}
	var names []string
	for _, f := range fields {
		t := pointee(f.Type)
		col := outColumn{offset: f.Offset, nullable: textval.Nullable(f.Type), pointer: t != f.Type, class: textval.ClassOf(t)}
		if col.class != textval.Other {
			col.print, err = textval.NewPrinter(t)
		} else {
			var nested *jsonval.Encoder
			nested, err = jsonval.NewEncoder(t)
			col.print = nested.Append
		}
		if err != nil {
			return nil, fmt.Errorf("csvio: field %s: %w", f.Name, err)
		}
		e.columns, names = append(e.columns, col), append(names, f.Name)
	}
	return e, e.header(names)
}

func (e *rowEncoder[T]) Write(batch []T) error {
	for r := range batch {
		for i := range e.columns {
			if err := e.field(i, unsafe.Pointer(&batch[r])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *rowEncoder[T]) field(i int, row unsafe.Pointer) (err error) {
	c := &e.columns[i]
	p, words := unsafe.Add(row, c.offset), c.class == textval.String || c.class == textval.Text
	if c.nullable && jsonval.IsNil(p) {
		return e.null(i, words || c.class == textval.Bytes)
	}
	if c.pointer {
		p = *(*unsafe.Pointer)(p)
	}
	start := len(e.buf)
	if e.buf, err = c.print(e.buf, p); err != nil {
		return fmt.Errorf("column %q: %w", e.names[i], err)
	}
	return e.finish(i, start, words, false)
}

// batchEncoder writes Arrow records. The first gives the header.
type batchEncoder struct{ lineWriter }

func (e *batchEncoder) Write(batch []arrow.Record) error {
	for _, rec := range batch {
		if rec == nil || rec.NumCols() == 0 {
			return errors.New("a record is nil or has no columns")
		}
		names, columns := make([]string, rec.NumCols()), make([]*jsonval.Cells, rec.NumCols())
		for i, f := range rec.Schema().Fields() {
			var err error
			if columns[i], err = jsonval.NewCells(f, rec.Column(i)); err != nil {
				return fmt.Errorf("column %q: %w", f.Name, err)
			}
			names[i] = f.Name
		}
		if e.names == nil {
			if err := e.header(names); err != nil {
				return err
			}
		} else if !slices.Equal(names, e.names) {
			return fmt.Errorf("a record has the columns %q where the header has %q", names, e.names)
		}
		for row := range int(rec.NumRows()) {
			for i, c := range columns {
				if err := e.field(i, c, row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (e *batchEncoder) field(i int, c *jsonval.Cells, row int) (err error) {
	words := c.Form == jsonval.Words
	if c.IsNull(row) {
		return e.null(i, words || c.Form == jsonval.Binary)
	}
	start := len(e.buf)
	if e.buf, err = c.Append(e.buf, row); err != nil {
		return fmt.Errorf("column %q: %w", e.names[i], err)
	}
	// Quotes tell a reader that infers types that "12" is text.
	var v value
	quote := (words || c.Form == jsonval.Binary) && speller{style: &pointStyle}.read(textval.View(e.buf[start:]), asBool|asNumber, &v) != 0
	return e.finish(i, start, words, quote)
}

var pointStyle = textval.Style{Mark: textval.Point}
