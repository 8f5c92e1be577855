package parquet

import (
	"bytes"
	"fmt"
	"io"
	"math/bits"
	"slices"
)

// Column reads a leaf column, one chunk after another, holding one page at a
// time. The zero value is ready for [Column.Reset].
type Column struct {
	leaf    *Node
	width   int
	codec   Codec
	pages   pageStream
	page    []byte  // buffer for decompression
	perRow  int64   // estimated bytes
	entries float64 // in an average row
	inChunk int64   // entries in the pages still to come
	inPage  int     // entries not yet taken from this page
	started bool

	defs, reps hybrid
	ahead      []uint8 // repetition levels decoded but not taken
	aheadBuf   []uint8
	values     valueDecoder
	dict       dictionary
	levels     Levels
	defBuf     []uint8
}

// Levels describes the entries of some rows: each entry is a value, a null or
// an empty list.
type Levels struct {
	Entries, Values int
	// Defs has a definition level per entry, or is nil if all are values.
	Defs []uint8
	// Reps has a repetition level per entry, if the column is in a list.
	Reps []uint8
}

// Reset starts on the leaf's chunk in a row group, which must have passed
// [File.Check]. Reading the given number of columns at once shares out the
// memory for reading ahead.
func (c *Column) Reset(r io.ReaderAt, f *File, g *RowGroup, leaf *Node, columns int) error {
	ch := &g.chunks[leaf.leaf]
	c.leaf, c.width, c.codec = leaf, leaf.element.width(), ch.codec
	c.inChunk, c.inPage, c.ahead, c.started = ch.values, 0, nil, false
	c.values.previous = ""
	c.dict = dictionary{fixed: c.dict.fixed[:0], strings: c.dict.strings[:0]}
	// Early versions of parquet-mr left the dictionary's header out of the size.
	const slack = 100
	c.pages = pageStream{
		r: r, off: ch.start, end: min(ch.start+ch.size+slack, f.dataEnd),
		window: min(max(16<<20/columns, 32<<10), 1<<20), buf: c.pages.buf,
	}
	if g.Rows == 0 {
		return nil
	}
	if err := c.nextPage(); err != nil {
		return err
	}
	c.entries = float64(ch.values) / float64(g.Rows)
	each := int64(max(c.width, c.dict.longest, 4))
	c.perRow = max(min(ch.rawSize/g.Rows, maxPageBytes), min(ch.values/g.Rows, maxPageBytes)*each)
	return nil
}

// RowBytes estimates the decoded size of one row, erring on the high side.
func (c *Column) RowBytes() int64 { return c.perRow }

// Guess estimates how many values some rows have, up to a size that is safe to
// allocate on the word of a footer.
func (c *Column) Guess(rows int) int { return int(min(c.entries*float64(rows), 1<<19)) }

// Finish checks that the rows read so far have used up the chunk.
func (c *Column) Finish() error {
	if c.inChunk > 0 || c.inPage > 0 {
		return corrupt("a column has more rows than its row group")
	}
	return nil
}

var errShortColumn = corrupt("a column has fewer rows than its row group")

// Read moves on by some rows. For each stretch of n values it calls take, which
// must consume them through [Numbers], [Column.Fixed] or [Column.Strings]. The
// result is valid until the next call.
func (c *Column) Read(rows int, take func(n int) error) (*Levels, error) {
	lv := &c.levels
	*lv = Levels{Reps: lv.Reps[:0]}
	for done := rows == 0; !done; {
		if c.inPage == 0 {
			if c.inChunk == 0 {
				break
			}
			if err := c.nextPage(); err != nil {
				return nil, err
			}
		}
		n := min(c.inPage, stretch)
		if c.leaf.rep == 0 {
			n = min(n, rows)
			rows -= n
			done = rows == 0
		} else {
			var started int
			var err error
			if n, started, done, err = c.repetitions(n, rows); err != nil {
				return nil, err
			}
			rows -= started
		}
		values, err := c.definitions(n)
		if err == nil && values > 0 {
			err = take(values)
		}
		if err != nil {
			return nil, err
		}
		c.inPage -= n
		lv.Entries += n
		lv.Values += values
		if lv.Entries > maxBatchValues {
			return nil, fmt.Errorf("a batch of rows has more than %d values, the limit", maxBatchValues)
		}
	}
	if rows > 0 {
		return nil, errShortColumn
	}
	return lv, nil
}

// repetitions takes up to most entries, in which up to rows rows start. It is
// done when it has seen the start of one row more.
func (c *Column) repetitions(most, rows int) (n, started int, done bool, err error) {
	if len(c.ahead) == 0 {
		c.aheadBuf = sized(c.aheadBuf, most)
		c.ahead = c.aheadBuf
		if err := c.reps.levels(c.ahead, c.leaf.rep); err != nil {
			return 0, 0, false, err
		}
		if !c.started && c.ahead[0] != 0 {
			return 0, 0, false, corrupt("a column starts in the middle of a row")
		}
		c.started = true
	}
	n, started = len(c.ahead), bytes.Count(c.ahead, []byte{0})
	if started > rows {
		n, started, done = -1, rows, true
		for range rows + 1 {
			n += 1 + bytes.IndexByte(c.ahead[n+1:], 0)
		}
	}
	c.levels.Reps = append(c.levels.Reps, c.ahead[:n]...)
	c.ahead = c.ahead[n:]
	return n, started, done, nil
}

// definitions takes n entries, and returns how many of them are values.
func (c *Column) definitions(n int) (int, error) {
	lv, most := &c.levels, c.leaf.def
	if n == 0 || most == 0 || lv.Defs == nil && c.defs.skipRepeats(most, n) {
		return n, nil
	}
	c.defBuf = slices.Grow(c.defBuf[:len(lv.Defs)], lv.Entries+n-len(lv.Defs))[:lv.Entries+n]
	fresh := c.defBuf[lv.Entries:]
	if err := c.defs.levels(fresh, most); err != nil {
		return 0, err
	}
	values := bytes.Count(fresh, []byte{most})
	if lv.Defs == nil {
		if values == n {
			return n, nil
		}
		fillBytes(c.defBuf[:lv.Entries], most)
	}
	lv.Defs = c.defBuf
	return values, nil
}

// nextPage moves to the next data page that has entries.
func (c *Column) nextPage() error {
	for c.inPage == 0 {
		h, body, err := c.pages.next()
		if err != nil {
			return err
		}
		switch {
		case h.kind == pageDictionary:
			err = c.readDictionary(&h, body)
		case h.kind == pageIndex || h.values == 0:
		case int64(h.values) > c.inChunk:
			err = corrupt("a page has more values than its column")
		default:
			err = c.startPage(&h, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) decompress(body []byte, size int) ([]byte, error) {
	if c.codec == Uncompressed {
		return body, nil
	}
	var err error
	c.page, err = c.codec.decompress(c.page, body, size)
	return c.page, err
}

func (c *Column) startPage(h *pageHeader, body []byte) (err error) {
	var reps, defs []byte
	if h.kind == pageDataV2 {
		both := int64(h.repBytes) + int64(h.defBytes)
		if both > int64(min(len(body), h.rawSize)) {
			return errShortPage
		}
		reps, defs, body = body[:h.repBytes], body[h.repBytes:both], body[both:]
		if !h.stored {
			body, err = c.decompress(body, h.rawSize-int(both))
		}
	} else {
		body, err = c.decompress(body, h.rawSize)
		if err == nil && c.leaf.rep > 0 {
			reps, body, err = cutLevels(body, h.repEncoding)
		}
		if err == nil && c.leaf.def > 0 {
			defs, body, err = cutLevels(body, h.defEncoding)
		}
	}
	if err != nil {
		return err
	}
	c.reps = hybrid{b: reps, width: uint(bits.Len8(c.leaf.rep))}
	c.defs = hybrid{b: defs, width: uint(bits.Len8(c.leaf.def))}
	c.inPage = h.values
	c.inChunk -= int64(h.values)
	return c.startValues(h.encoding, body)
}

// cutLevels splits off runs that are preceded by their size.
func cutLevels(b []byte, encoding int32) (runs, rest []byte, err error) {
	switch {
	case encoding == encBitPacked:
		return nil, nil, unsupported("levels in the deprecated BIT_PACKED encoding")
	case encoding != encRLE:
		return nil, nil, corrupt("levels in encoding number %d", encoding)
	case len(b) < 4 || uint64(le.Uint32(b)) > uint64(len(b)-4):
		return nil, nil, errShortPage
	}
	end := 4 + int(le.Uint32(b))
	return b[4:end], b[end:], nil
}
