package show

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestElement(t *testing.T) {
	type link struct {
		Next *link
		Kids []*link
	}
	cycle := &link{}
	cycle.Next, cycle.Kids = cycle, []*link{cycle, cycle, cycle, cycle, cycle, cycle}
	at := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	for want, parts := range map[string][]any{
		`"k" → {N:3 At:2026-03-04T05:06:07Z p:nil}`: {"k", struct {
			N  *int
			At *time.Time
			p  *int
		}{new(3), &at, nil}},
		`"\x1b[2J\u202e\n\xff"`: {"\x1b[2J\u202e\n\xff"},
		`[0 0 0 0 0 …]`:         {make([]int, 1<<20)},
		`["a":1s "b":0s]`:       {map[string]time.Duration{"b": 0, "a": time.Second}},
		`"ab"`:                  {[]byte("ab")},
		`{}`:                    {panicky{}},
	} {
		assert.Equal(t, want, Element(parts...))
	}
	for _, large := range []any{cycle, strings.Repeat("é", 1<<20), make([]byte, 1<<20), make([][9][9][9]string, 99)} {
		text := Element(large)
		assert.LessOrEqual(t, utf8.RuneCountInString(text), maxElement)
		assert.Contains(t, text, "…")
	}
}

type panicky struct{}

func (panicky) String() string { panic("no") }

func TestCutAndCount(t *testing.T) {
	assert.Equal(t, []string{"", "abc", "aé…"}, []string{Cut("", 3), Cut("abc", 3), Cut("aébc", 3)})
	assert.Equal(t, []string{"0", "-100", "1,000", "-1,234,567"}, []string{Count(0), Count(-100), Count(1000), Count(-1234567)})
}
