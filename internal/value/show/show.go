// Package show spells users' data for a terminal: briefly, and with nothing that it would obey.
package show

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe escapes all that a terminal would not simply show: control characters,
// line breaks, changes of direction and bytes that are not UTF-8.
func Safe(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if unicode.IsPrint(r) && r != utf8.RuneError {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:n]), `"`))
		}
		text = text[n:]
	}
	return out.String()
}

// Cut shortens text to at most n characters, of which the last is then an ellipsis.
func Cut(text string, n int) string {
	count, last := 0, 0
	for i := range text {
		if count++; count > n {
			return text[:last] + "…"
		}
		last = i
	}
	return text
}

// Count writes a number with commas between its thousands.
func Count(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Culprit is an error with the element that caused it, which its message leaves out.
type Culprit struct {
	Err     error
	Element string
}

func (c *Culprit) Error() string { return c.Err.Error() }
func (c *Culprit) Unwrap() error { return c.Err }
