package parquet

import (
	"hash/crc32"
	"math/bits"
	"slices"
)

// A page ends at the first row boundary after either of these.
const (
	pageBytes   = 256 << 10
	pageEntries = 128 << 10
)

// pageScratch is the buffers that the leaves of a file use in turn.
type pageScratch struct {
	page, compressed, dictionary []byte
	indexes                      []uint32
}

// leafWriter gathers the pages of one column chunk.
type leafWriter struct {
	element element
	levels
	path    []string
	codec   Codec
	scratch *pageScratch

	// The page being filled.
	entries, values int
	defs, reps      []uint8 // defs is empty while every entry is a value
	plain           []byte

	// The chunk.
	pages                 []byte
	chunkEntries, rawSize int64
	dict                  dictionaryBuilder
	stats                 statistics
}

func newLeafWriter(e element, at levels, path []string, codec Codec, scratch *pageScratch) *leafWriter {
	l := &leafWriter{element: e, levels: at, path: path, codec: codec, scratch: scratch}
	l.resetChunk()
	return l
}

func (l *leafWriter) resetChunk() {
	l.pages, l.chunkEntries, l.rawSize = l.pages[:0], 0, 0
	l.dict.reset(l.element.width())
	l.stats = statistics{}
}

func (l *leafWriter) pending() int { return len(l.plain) + len(l.defs) + len(l.reps) }

func appendLevel(levels []uint8, v uint8, n int) []uint8 {
	levels = slices.Grow(levels, n)[:len(levels)+n]
	fillBytes(levels[len(levels)-n:], v)
	return levels
}

// addEntries adds levels, of which all but the first continue the innermost list.
func (l *leafWriter) addEntries(n int, def, first uint8) {
	if l.rep > 0 {
		l.reps = appendLevel(l.reps, l.rep, n)
		l.reps[l.entries] = first
	}
	if def < l.def && len(l.defs) == 0 {
		l.defs = appendLevel(l.defs, l.def, l.entries)
	}
	if def < l.def || len(l.defs) > 0 {
		l.defs = appendLevel(l.defs, def, n)
	}
	if l.entries += n; def == l.def {
		l.values += n
	}
}

// appendLevels appends levels after their size. No levels stand for n of most.
func appendLevels(dst []byte, levels []uint8, most uint8, n int) []byte {
	if most == 0 {
		return dst
	}
	at, width := len(dst), uint(bits.Len8(most))
	if dst = append(dst, 0, 0, 0, 0); len(levels) == 0 {
		dst = appendRepeats(dst, uint32(most), n, width)
	} else {
		dst = appendHybrid(dst, levels, width)
	}
	le.PutUint32(dst[at:], uint32(len(dst)-at-4))
	return dst
}

func (l *leafWriter) flushPage() (err error) {
	if l.entries == 0 {
		return nil
	}
	s := l.scratch
	page := appendLevels(s.page[:0], l.reps, l.rep, l.entries)
	page = appendLevels(page, l.defs, l.def, l.entries)
	s.indexes = sized(s.indexes, l.values)
	encoding, known := int32(encPlain), len(l.dict.plain)
	switch {
	case l.element.physical == Boolean:
		page = appendBits(page, l.plain, 1)
		s.page = page
	case l.dict.encode(l.plain, s.indexes):
		width := uint(max(bits.Len(uint(l.dict.count-1)), 1))
		page = appendHybrid(append(page, byte(width)), s.indexes, width)
		s.page, encoding = page, encDictionary
	case len(page) == 0:
		page = l.plain
	default:
		page = append(page, l.plain...)
		s.page = page
	}
	if encoding == encDictionary {
		l.stats.add(&l.element, l.dict.plain[known:])
	} else {
		l.stats.add(&l.element, l.plain)
	}
	l.stats.nulls += int64(l.entries - l.values)
	l.chunkEntries += int64(l.entries)
	l.pages, err = l.appendPage(l.pages, page, pageData, l.entries, encoding)
	l.entries, l.values, l.defs, l.reps, l.plain = 0, 0, l.defs[:0], l.reps[:0], l.plain[:0]
	return err
}

func (l *leafWriter) appendPage(dst, page []byte, kind int32, entries int, encoding int32) ([]byte, error) {
	if len(page) > maxPageBytes || entries > maxBatchValues {
		return dst, errLargeRow
	}
	body, err := l.compress(page, kind == pageData && encoding == encPlain)
	if err != nil {
		return dst, err
	}
	l.scratch.compressed = body
	if need := len(body) + 64; cap(dst)-len(dst) < need {
		dst = slices.Grow(dst, max(need, len(dst)))
	}
	t := thriftWriter{b: dst}
	t.body(func() {
		t.i32(1, kind)
		t.i32(2, int32(len(page)))
		t.i32(3, int32(len(body)))
		t.i32(4, int32(crc32.ChecksumIEEE(body)))
		id := 5
		if kind == pageDictionary {
			id = 7
		}
		t.object(id, func() {
			t.i32(1, int32(entries))
			t.i32(2, encoding)
			if kind == pageData {
				t.i32(3, encRLE)
				t.i32(4, encRLE)
			}
		})
	})
	l.rawSize += int64(len(t.b) - len(dst) + len(page))
	return append(t.b, body...), nil
}

func (l *leafWriter) compress(page []byte, plain bool) ([]byte, error) {
	buf := l.scratch.compressed
	if plain && l.codec == Snappy && l.element.physical == Int64 && suitsIntegers(buf, l.plain) {
		return snappyIntegers(buf, page), nil
	}
	return l.codec.compress(buf, page)
}

// finishChunk ends the last page, and returns the dictionary page, if any.
func (l *leafWriter) finishChunk() (dictionary []byte, err error) {
	if err := l.flushPage(); err != nil || l.dict.count == 0 {
		return nil, err
	}
	s := l.scratch
	s.dictionary, err = l.appendPage(s.dictionary[:0], l.dict.plain, pageDictionary, l.dict.count, encPlain)
	return s.dictionary, err
}
