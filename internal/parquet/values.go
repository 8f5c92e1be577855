package parquet

import (
	"fmt"
	"unsafe"
)

// valueDecoder is the position among the values of a page.
type valueDecoder struct {
	encoding int32
	b        []byte
	taken    int    // booleans, or values split into streams
	runs     hybrid // dictionary indexes, or booleans
	numbers  delta  // integers, or lengths
	prefixes delta
	previous string // kept from page to page, as some writers wrongly expect

	indexes       []uint32
	wide, shared  []uint64
	raw           []byte
	stringScratch []string
}

// dictionary holds the values to which a chunk's pages may refer.
type dictionary struct {
	loaded  bool
	fixed   []byte
	strings []string
	longest int
}

var errIndex = corrupt("a dictionary index is out of range")

func (c *Column) readDictionary(h *pageHeader, body []byte) error {
	if c.dict.loaded || c.leaf.Physical() == Boolean || h.encoding != encPlain && h.encoding != encPlainDictionary {
		return corrupt("an unexpected dictionary page")
	}
	body, err := c.decompress(body, h.rawSize)
	if err != nil {
		return err
	}
	c.dict.loaded = true
	if c.width > 0 {
		if h.values > len(body)/c.width {
			return errShortPage
		}
		c.dict.fixed = append(c.dict.fixed, body[:h.values*c.width]...)
		return nil
	}
	if h.values > len(body)/4 {
		return errShortPage
	}
	c.dict.strings = sized(c.dict.strings, h.values)
	if _, err := plainStrings(body, unsafe.Pointer(unsafe.SliceData(c.dict.strings)), stringSize, h.values); err != nil {
		return err
	}
	for _, s := range c.dict.strings {
		c.dict.longest = max(c.dict.longest, len(s))
	}
	return nil
}

func (c *Column) startValues(encoding int32, b []byte) (err error) {
	v, physical := &c.values, c.leaf.Physical()
	v.encoding, v.b, v.taken = encoding, b, 0
	switch {
	case encoding == encPlain:
	case encoding == encDictionary || encoding == encPlainDictionary:
		v.encoding, v.runs = encDictionary, hybrid{}
		if len(b) > 0 {
			if b[0] > 32 {
				return errIndex
			}
			v.runs = hybrid{b: b[1:], width: uint(b[0])}
		}
	case encoding == encRLE && physical == Boolean:
		if v.runs = (hybrid{width: 1}); len(b) > 0 {
			v.runs.b, _, err = cutLevels(b, encRLE)
		}
	case encoding == encDelta && (physical == Int32 || physical == Int64):
		err = v.numbers.reset(b)
	case encoding == encDeltaLength && physical == ByteArray:
		v.b, err = v.numbers.start(b)
	case encoding == encDeltaByteArray && (physical == ByteArray || physical == FixedLenByteArray):
		if b, err = v.prefixes.start(b); err == nil {
			v.b, err = v.numbers.start(b)
		}
	case encoding == encByteStreamSplit && physical != Boolean && physical != ByteArray:
		if len(b)%c.width != 0 {
			return errShortPage
		}
	case encoding > encByteStreamSplit:
		return unsupported("encoding number %d", encoding)
	default:
		return corrupt("encoding number %d does not go with the column's type", encoding)
	}
	return err
}

func (v *valueDecoder) nextIndexes(n int) ([]uint32, error) {
	v.indexes = sized(v.indexes, n)
	return v.indexes, v.runs.indexes(v.indexes)
}

// Number is a type that [Numbers] can load or store.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Numbers takes n values that are stored as S, and puts them as D at dst,
// dst+stride and so on. S must be as wide as the column's physical type; a
// boolean is a uint8.
func Numbers[S, D Number](c *Column, dst unsafe.Pointer, stride uintptr, n int) error {
	size := unsafe.Sizeof(S(0))
	if int(size) != c.width {
		return fmt.Errorf("values of %d bytes read as %T", c.width, S(0))
	}
	if c.values.encoding == encDictionary {
		indexes, err := c.values.nextIndexes(n)
		if err != nil {
			return err
		}
		dict := view[S](c.dict.fixed)
		for i, index := range indexes {
			if uint(index) >= uint(len(dict)) {
				return errIndex
			}
			*(*D)(unsafe.Add(dst, uintptr(i)*stride)) = D(dict[index])
		}
		return nil
	}
	raw, err := c.Fixed(n)
	if err != nil {
		return err
	}
	if _, same := any(S(0)).(D); same && stride == size {
		copy(unsafe.Slice((*byte)(dst), len(raw)), raw)
		return nil
	}
	for i, v := range view[S](raw) {
		*(*D)(unsafe.Add(dst, uintptr(i)*stride)) = D(v)
	}
	return nil
}

// view reinterprets bytes as numbers, which need not be aligned.
func view[V Number](b []byte) []V {
	n := len(b) / int(unsafe.Sizeof(V(0)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*V)(unsafe.Pointer(&b[0])), n)
}

// Fixed takes n values of a fixed width. The result is valid until the next
// call on c.
func (c *Column) Fixed(n int) ([]byte, error) {
	v, w := &c.values, c.width
	if n > maxPageBytes/w {
		return nil, errBatchBytes
	}
	if v.encoding == encPlain && c.leaf.Physical() != Boolean {
		if n*w > len(v.b) {
			return nil, errShortPage
		}
		raw := v.b[:n*w]
		v.b = v.b[n*w:]
		return raw, nil
	}
	v.raw = sized(v.raw, n*w)
	switch v.encoding {
	case encPlain:
		if (v.taken+n+7)/8 > len(v.b) {
			return nil, errShortPage
		}
		unpack(v.raw, v.b, uint(v.taken), 1)
		v.taken += n
	case encRLE:
		return v.raw, v.runs.levels(v.raw, 1)
	case encDictionary:
		return v.raw, c.lookUpFixed(n)
	case encDelta:
		return v.raw, v.deltaIntegers(n, w)
	case encDeltaByteArray:
		return v.raw, v.deltaFixed(n, w)
	case encByteStreamSplit:
		total := len(v.b) / w
		if v.taken+n > total {
			return nil, errShortPage
		}
		for stream := range w {
			for i, b := range v.b[stream*total+v.taken:][:n] {
				v.raw[i*w+stream] = b
			}
		}
		v.taken += n
	}
	return v.raw, nil
}

var errBatchBytes = fmt.Errorf("a batch of rows has more than %d bytes in one column, the limit", maxPageBytes)

func (c *Column) lookUpFixed(n int) error {
	v, w := &c.values, c.width
	switch w {
	case 4:
		return Numbers[uint32, uint32](c, unsafe.Pointer(&v.raw[0]), 4, n)
	case 8:
		return Numbers[uint64, uint64](c, unsafe.Pointer(&v.raw[0]), 8, n)
	}
	indexes, err := v.nextIndexes(n)
	if err != nil {
		return err
	}
	size := uint(len(c.dict.fixed) / w)
	for i, index := range indexes {
		if uint(index) >= size {
			return errIndex
		}
		copy(v.raw[i*w:][:w], c.dict.fixed[int(index)*w:])
	}
	return nil
}

func (v *valueDecoder) deltaIntegers(n, width int) error {
	if width == 8 {
		return v.numbers.read(view[uint64](v.raw))
	}
	v.wide = sized(v.wide, n)
	err := v.numbers.read(v.wide)
	for i, x := range v.wide {
		le.PutUint32(v.raw[4*i:], uint32(x))
	}
	return err
}

func (v *valueDecoder) deltaFixed(n, width int) error {
	v.stringScratch = sized(v.stringScratch, n)
	if err := v.deltaStrings(unsafe.Pointer(&v.stringScratch[0]), stringSize, n); err != nil {
		return err
	}
	for i, s := range v.stringScratch {
		if len(s) != width {
			return corrupt("a value of %d bytes in a column of %d", len(s), width)
		}
		copy(v.raw[i*width:], s)
	}
	return nil
}

const stringSize = unsafe.Sizeof("")

// Strings takes n values of a BYTE_ARRAY column, and puts them as strings at
// dst, dst+stride and so on. Their bytes are never reused.
func (c *Column) Strings(dst unsafe.Pointer, stride uintptr, n int) (err error) {
	v := &c.values
	switch v.encoding {
	case encPlain:
		v.b, err = plainStrings(v.b, dst, stride, n)
		return err
	case encDictionary:
		indexes, err := v.nextIndexes(n)
		if err != nil {
			return err
		}
		dict := c.dict.strings
		for i, index := range indexes {
			if uint(index) >= uint(len(dict)) {
				return errIndex
			}
			*(*string)(unsafe.Add(dst, uintptr(i)*stride)) = dict[index]
		}
		return nil
	}
	return v.deltaStrings(dst, stride, n)
}

// plainStrings decodes n strings, which share one copy of their part of b.
func plainStrings(b []byte, dst unsafe.Pointer, stride uintptr, n int) (rest []byte, err error) {
	rest = b
	for range n {
		if len(rest) < 4 || uint64(le.Uint32(rest)) > uint64(len(rest)-4) {
			return nil, errShortPage
		}
		rest = rest[4+int(le.Uint32(rest)):]
	}
	all := string(b[:len(b)-len(rest)])
	for i, at := 0, 0; i < n; i++ {
		end := at + 4 + int(le.Uint32(b[at:]))
		*(*string)(unsafe.Add(dst, uintptr(i)*stride)) = all[at+4 : end]
		at = end
	}
	return rest, nil
}

// deltaStrings decodes strings whose lengths are stored ahead of their bytes,
// and which in DELTA_BYTE_ARRAY each share a prefix with the one before.
func (v *valueDecoder) deltaStrings(dst unsafe.Pointer, stride uintptr, n int) error {
	v.wide, v.shared = sized(v.wide, n), sized(v.shared, n)
	clear(v.shared)
	err := v.numbers.read(v.wide)
	if err == nil && v.encoding == encDeltaByteArray {
		err = v.prefixes.read(v.shared)
	}
	if err != nil {
		return err
	}
	var stored, total uint64
	before := uint64(len(v.previous))
	for i := range n {
		v.wide[i], v.shared[i] = uint64(uint32(v.wide[i])), uint64(uint32(v.shared[i]))
		if v.shared[i] > before {
			return corrupt("a prefix is longer than the value before it")
		}
		before = v.shared[i] + v.wide[i]
		stored, total = stored+v.wide[i], total+before
	}
	if stored > uint64(len(v.b)) {
		return errShortPage
	}
	if total > maxPageBytes {
		return errBatchBytes
	}
	all := make([]byte, 0, total)
	for i := range n {
		start := len(all)
		all = append(append(all, v.previous[:v.shared[i]]...), v.b[:v.wide[i]]...)
		v.b, v.previous = v.b[v.wide[i]:], ""
		if len(all) > start {
			v.previous = unsafe.String(&all[start], len(all)-start)
		}
		*(*string)(unsafe.Add(dst, uintptr(i)*stride)) = v.previous
	}
	return nil
}
