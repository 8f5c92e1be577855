package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"os"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/bench/peers/internal/job"
)

// padding is how many blanks follow a block, so that loads may run past its end.
const padding = 128

// readBlocks gives f a file in blocks of whole lines, in which every space is ASCII.
func readBlocks(path string, buffer *[]byte, f func(padded []byte)) {
	file := job.Must(os.Open(path))
	var rest []byte
	for done := false; !done; {
		b := slices.Grow((*buffer)[:0], 2*len(rest)+1<<18)
		*buffer, b = b, b[:cap(b)-padding]
		kept := copy(b, rest)
		n, err := io.ReadFull(file, b[kept:])
		b = b[:kept+n]
		if done = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); !done {
			job.Check(err)
			end := bytes.LastIndexByte(b, '\n') + 1
			b, rest = b[:end], append(rest[:0], b[end:]...)
		}
		blankWideSpaces(b)
		for range padding {
			b = append(b, ' ')
		}
		f(b)
	}
	job.Check(file.Close())
}

func blankWideSpaces(block []byte) {
	// Every space beyond ASCII starts with one of these bytes.
	for _, lead := range []byte{0xc2, 0xe1, 0xe2, 0xe3} {
		for b := block; ; {
			i := bytes.IndexByte(b, lead)
			if i < 0 {
				break
			}
			r, size := utf8.DecodeRune(b[i:])
			if unicode.IsSpace(r) {
				copy(b[i:i+size], "   ")
			}
			b = b[i+size:]
		}
	}
}

// spaces has a bit set for each of 64 bytes that is a blank, or a tab to a return.
func spaces(b *[64]byte) (mask uint64) {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	for i := 0; i < 64; i += 8 {
		x := binary.LittleEndian.Uint64(b[i:])
		low := x &^ high
		blank := ^((low ^ ' '*ones) + 0x7f*ones)
		control := (low + (0x80-'\t')*ones) &^ (low + (0x7f-'\r')*ones)
		mask = mask>>8 | ((blank|control)&^x&high)*0x0002040810204081&(0xff<<56)
	}
	return mask
}

// wordBounds appends the start and the end of each word in a padded block.
func wordBounds(bounds []int, padded []byte) []int {
	before := uint64(1)
	for at := 0; at+64 <= len(padded); at += 64 {
		mask := spaces((*[64]byte)(padded[at:]))
		for edges := mask ^ (mask<<1 | before); edges != 0; edges &= edges - 1 {
			bounds = append(bounds, at+bits.TrailingZeros64(edges))
		}
		before = mask >> 63
	}
	return bounds
}
