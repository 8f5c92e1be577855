package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

var le = binary.LittleEndian

const (
	// DefaultLimit is the default for the size of a record.
	DefaultLimit = 32 << 20
	// Padding is how many bytes may be read past the end of [Buffer.Data].
	Padding = 32

	blockSize = 128 << 10
)

// TooLongError says that a record exceeds the limit, which is its value.
type TooLongError int

func (e TooLongError) Error() string {
	return fmt.Sprintf("the record is longer than %d bytes (see the MaxRecordBytes option)", int(e))
}

// Buffer is a window on a text, in UTF-8.
type Buffer struct {
	// Data ends with a line end, supplied if the text lacks its last. It is
	// valid until the next Fill.
	Data []byte
	// Damaged says that Data may hold bytes that the encoding does not allow.
	// They show as invalid UTF-8.
	Damaged bool
	// Ragged lets Data end in the middle of a line.
	Ragged bool
	// Encoding is what is known so far.
	Encoding Encoding
	// Limit bounds what Fill keeps, and the length of a line.
	Limit int
	// Block is how much Fill reads at least.
	Block int

	r       io.Reader
	closer  io.Closer
	buf     []byte // Data, then bytes that are not yet decoded
	scratch []byte
	mark    int  // the length of the byte order mark
	raw     bool // leave the bytes as they are
	eof     bool
}

// NewBuffer reads from r, which is at the start of a file if atStart is set,
// else at the start of a line.
func NewBuffer(r io.Reader, enc Encoding, limit int, atStart bool) (*Buffer, error) {
	b := &Buffer{r: r, Encoding: enc, Limit: limit, Block: blockSize}
	if !atStart {
		return b, nil
	}
	peeker := bufio.NewReader(r)
	head, err := peeker.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if b.Encoding, b.mark, err = sniff(head, enc); err != nil {
		return nil, err
	}
	_, _ = peeker.Discard(b.mark) // those bytes are buffered
	b.r = peeker
	if !b.Encoding.Splittable() {
		decoder, err := b.Encoding.decoder()
		if err != nil {
			return nil, err
		}
		b.r = decoder.Reader(peeker)
	}
	return b, nil
}

// Fill drops Data[:used] and appends at least one line to the rest. At the end
// of the text it only drops, and returns io.EOF.
func (b *Buffer) Fill(used int) error {
	kept := len(b.Data) - used
	b.buf = b.buf[:copy(b.buf, b.buf[used:])]
	b.Data, b.Damaged = b.buf[:kept], b.Damaged && kept > 0
	end := 0
	for end == 0 {
		if kept > b.Limit {
			return TooLongError(b.Limit)
		}
		if err := b.read(max(b.Block, min(len(b.buf), b.Limit-len(b.buf)))); err != nil {
			return err
		}
		b.Data = b.buf[:kept]
		fresh := b.buf[kept:]
		switch {
		case !b.eof:
			if end = b.lastEnd(fresh); end == 0 && len(fresh) > b.Limit+utf8.UTFMax {
				return TooLongError(b.Limit)
			}
		case len(fresh) == 0:
			return io.EOF
		default:
			if c := fresh[len(fresh)-1]; c != '\n' && c != '\r' {
				b.buf = append(b.buf, '\n')
			}
			end = len(b.buf) - kept
		}
	}
	end = b.decode(kept, kept+end)
	b.buf = slices.Grow(b.buf, Padding)
	b.Data = b.buf[:end]
	return nil
}

// Close closes the file of a buffer that [Piece.Open] returned.
func (b *Buffer) Close() error { return b.closer.Close() }

func (b *Buffer) read(n int) error {
	if b.eof {
		return nil
	}
	b.buf = slices.Grow(b.buf, n+Padding)
	for want := len(b.buf) + n; len(b.buf) < want && !b.eof; {
		got, err := b.r.Read(b.buf[len(b.buf):want])
		b.buf = b.buf[:len(b.buf)+got]
		if b.eof = errors.Is(err, io.EOF); err != nil && !b.eof {
			return err
		}
	}
	return nil
}

// lastEnd returns how much of text may be handed out. A final CR waits, as it
// may be half of a CRLF.
func (b *Buffer) lastEnd(text []byte) int {
	for n := len(text); n > 0; n-- {
		c := text[n-1]
		if c == '\n' || c == '\r' && n < len(text) || b.Ragged && c != '\r' && c < utf8.RuneSelf {
			return n
		}
	}
	return 0
}

// decode converts buf[start:end] in place and returns its new end.
func (b *Buffer) decode(start, end int) int {
	text := b.buf[start:end]
	if b.Encoding.Name == "" {
		if b.Encoding.Name = judge(text); b.Encoding.Name == "" {
			return end
		}
	}
	switch {
	case b.raw:
		return end
	case b.Encoding.Name == westernName:
		b.scratch = appendWestern(b.scratch[:0], text, !b.Encoding.Given)
		b.buf = slices.Replace(b.buf, start, end, b.scratch...)
		end = start + len(b.scratch)
	case b.Encoding.Name != utf8Name && (!b.Encoding.Given || b.Encoding.Name[:3] != "utf"):
		// The decoder puts U+FFFD for what it cannot read.
		for i := bytes.Index(text, []byte("\ufffd")); i >= 0; i = bytes.Index(text, []byte("\ufffd")) {
			text[i], text = 0xff, text[i+1:]
		}
	}
	b.Damaged = b.Damaged || !utf8.Valid(b.buf[start:end])
	return end
}

// Check returns an error if a record of Data is not valid text.
func (b *Buffer) Check(record []byte) error {
	if !b.Damaged || utf8.Valid(record) {
		return nil
	}
	return fmt.Errorf("the text is not valid %s: name the file's encoding with the Encoding option", b.Encoding.Name)
}

// SkipLines fills b past n lines, and returns the position that follows them
// in Data and how many bytes were dropped before Data.
func (b *Buffer) SkipLines(n int64) (pos int, dropped int64, err error) {
	for ; n > 0; n-- {
		if pos == len(b.Data) {
			dropped += int64(pos)
			if pos, err = 0, b.Fill(pos); err != nil {
				return 0, dropped, err
			}
		}
		pos += LineEnd(b.Data[pos:])
	}
	return pos, dropped, nil
}

// LineEnd returns the length of the first line of text with its LF, CRLF or
// CR, or of all the text if there is none.
func LineEnd(text []byte) int {
	// Short steps keep a text with only one kind of line end from being
	// searched to its end for the other.
	for at := 0; at < len(text); at += 512 {
		part := text[at:min(at+512, len(text))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			if at += cr + 1; at < len(text) && text[at] == '\n' {
				at++
			}
			return at
		}
		if lf >= 0 {
			return at + lf + 1
		}
	}
	return len(text)
}

// CountLines counts the line ends in text.
func CountLines(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	for {
		cr := bytes.IndexByte(text, '\r')
		if cr < 0 {
			return int64(n)
		}
		if text = text[cr+1:]; len(text) == 0 || text[0] != '\n' {
			n++
		}
	}
}
