// Package textfile reads text files in any encoding as blocks of whole UTF-8
// lines, and cuts large ones into pieces at exact record boundaries.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	utf8Name    = "utf-8"
	westernName = "windows-1252"
)

// Encoding is a file's character encoding. The zero value is undecided: the
// first text beyond ASCII will choose between UTF-8 and Windows-1252.
type Encoding struct {
	Name string
	// Given says that the user named it.
	Given bool
}

// Lookup returns the encoding that has the given label on the web.
func Lookup(label string) (Encoding, error) {
	e, err := htmlindex.Get(label)
	if err != nil || e == encoding.Replacement {
		return Encoding{}, fmt.Errorf("unknown encoding %q", label)
	}
	name, err := htmlindex.Name(e)
	return Encoding{Name: name, Given: true}, err
}

// Splittable reports whether a reader can start at any line.
func (e Encoding) Splittable() bool {
	return e.Name == "" || e.Name == utf8Name || e.Name == westernName
}

func (e Encoding) decoder() (*encoding.Decoder, error) {
	switch e.Name {
	case "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder(), nil
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewDecoder(), nil
	}
	enc, err := htmlindex.Get(e.Name)
	if err != nil {
		return nil, err
	}
	return enc.NewDecoder(), nil
}

// sniff looks at a file's first bytes. It returns the encoding to use and the
// length of the byte order mark, which outranks even a given encoding.
func sniff(head []byte, e Encoding) (Encoding, int, error) {
	for _, m := range [...]struct{ mark, name string }{
		{"\xef\xbb\xbf", utf8Name}, {"\xff\xfe\x00\x00", "utf-32le"}, {"\x00\x00\xfe\xff", "utf-32be"},
		{"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"},
	} {
		if bytes.HasPrefix(head, []byte(m.mark)) {
			return Encoding{Name: m.name, Given: e.Given}, len(m.mark), nil
		}
	}
	for _, m := range [...]struct{ mark, name string }{
		{"PK\x03\x04", "a zip archive or an .xlsx workbook"}, {"\xd0\xcf\x11\xe0", "an .xls workbook"},
		{"PAR1\x15", "Parquet"}, {"ARROW1\x00", "an Arrow file"}, {"%PDF-", "a PDF"},
		{"\xfd7zXZ\x00", "compressed with xz"}, {"BZh91AY&SY", "compressed with bzip2"},
	} {
		if bytes.HasPrefix(head, []byte(m.mark)) {
			return e, 0, errors.New("the file is " + m.name + ", not text")
		}
	}
	if e.Name != "" {
		return e, 0, nil
	}
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/8 && zeros[0]*4 < zeros[1]:
		e.Name = "utf-16le"
	case zeros[0] > len(head)/8 && zeros[1]*4 < zeros[0]:
		e.Name = "utf-16be"
	}
	return e, 0, nil
}

// judge names the encoding of text, or returns "" for ASCII. Text that is
// neither UTF-8 nor like a Western language is called UTF-8, so that it is
// refused rather than garbled.
func judge(text []byte) string {
	var all byte
	for i := 0; i < len(text); i += 4096 {
		if all = highBits(text[i:min(i+4096, len(text))]); all != 0 {
			text = text[i:]
			break
		}
	}
	if all == 0 {
		return ""
	}
	var good, bad, run int
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		switch {
		case r < utf8.RuneSelf:
			run = 0
		case n > 1:
			good, run = good+1, run+n
		case charmap.Windows1252.DecodeByte(text[0]) == utf8.RuneError:
			return utf8Name
		default:
			bad, run = bad+1, run+1
		}
		if run >= 4 {
			return utf8Name
		}
		text = text[n:]
	}
	if good >= bad {
		return utf8Name
	}
	return westernName
}

// highBits is zero if text is ASCII.
func highBits(text []byte) byte {
	var all uint64
	for ; len(text) >= 32; text = text[32:] {
		all |= le.Uint64(text) | le.Uint64(text[8:]) | le.Uint64(text[16:]) | le.Uint64(text[24:])
	}
	for _, c := range text {
		all |= uint64(c)
	}
	if all&0x8080808080808080 != 0 {
		return 0x80
	}
	return 0
}

// appendWestern converts Windows-1252. When that was only a guess, a line that
// looks like UTF-8 belies it, and gets a byte that makes its record invalid.
func appendWestern(out, text []byte, guessed bool) []byte {
	for len(text) > 0 {
		line := text[:LineEnd(text)]
		text = text[len(line):]
		if highBits(line) == 0 {
			out = append(out, line...)
			continue
		}
		foreign := guessed && utf8.Valid(line)
		for _, c := range line {
			if c < utf8.RuneSelf {
				out = append(out, c)
			} else if r := charmap.Windows1252.DecodeByte(c); foreign || r == utf8.RuneError {
				out = append(out, 0xff)
			} else {
				out = utf8.AppendRune(out, r)
			}
		}
	}
	return out
}
