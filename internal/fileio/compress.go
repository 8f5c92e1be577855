package fileio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression is how a whole file is compressed.
type Compression uint8

// The kinds of compression.
const (
	None Compression = iota
	Gzip
	Zstd
)

// maxZstdWindow admits what "zstd --long" and "zstd --ultra -22" write, with
// room to spare, and bounds the memory that a frame header can ask for.
const maxZstdWindow = 512 << 20

// String returns "none", "gzip" or "zstd".
func (c Compression) String() string { return [...]string{"none", "gzip", "zstd"}[c] }

// Ext returns the usual ending of a file's name: "", ".gz" or ".zst".
func (c Compression) Ext() string { return [...]string{"", ".gz", ".zst"}[c] }

// NewWriter returns a writer that compresses into w, on the caller's
// goroutine. Closing it finishes the stream and leaves w open.
func (c Compression) NewWriter(w io.Writer) (io.WriteCloser, error) {
	switch c {
	case Gzip:
		return gzip.NewWriter(w), nil
	case Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return nopCloser{w}, nil
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// detect looks at a file's first four bytes.
func detect(head []byte) Compression {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return Gzip
	case len(head) >= 2 && bytes.HasPrefix([]byte("\x28\xb5\x2f\xfd"), head),
		len(head) == 4 && head[0]&0xf0 == 0x50 && string(head[1:]) == "\x2a\x4d\x18": // a skippable frame
		return Zstd
	}
	return None
}

// decoders keeps the buffers and tables that would otherwise be the main cost
// of reading many small compressed files.
var decoders = sync.Pool{New: func() any { return &decoder{buf: bufio.NewReaderSize(nil, 128<<10)} }}

type decoder struct {
	buf  *bufio.Reader
	gzip gzip.Reader
	zstd *zstd.Decoder
}

type decompressor struct {
	file File
	raw  rawReader
	dec  *decoder
	out  io.Reader
}

// rawReader remembers a failure to read, to tell it from corrupt data.
type rawReader struct {
	io.ReadCloser
	err error
}

func (r *rawReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.ReadCloser.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func decompress(f File, raw io.ReadCloser) (io.ReadCloser, error) {
	dec := decoders.Get().(*decoder)
	d := &decompressor{file: f, raw: rawReader{ReadCloser: raw}, dec: dec}
	dec.buf.Reset(&d.raw)
	var err error
	if f.Compression == Gzip {
		d.out, err = &dec.gzip, dec.gzip.Reset(dec.buf)
	} else {
		if dec.zstd == nil {
			dec.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		if err == nil {
			d.out, err = dec.zstd, dec.zstd.Reset(dec.buf)
		}
	}
	if err != nil {
		_ = d.Close()
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.out.Read(p)
	if err == nil || errors.Is(err, io.EOF) && d.raw.err == nil {
		return n, err
	}
	return n, d.explain(err)
}

func (d *decompressor) explain(err error) error {
	switch {
	case d.raw.err != nil:
		return d.raw.err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the %s data is truncated", d.file.Path, d.file.Compression)
	}
	return fmt.Errorf("%s: bad %s data: %w", d.file.Path, d.file.Compression, err)
}

func (d *decompressor) Close() error {
	if d.dec != nil {
		d.dec.buf.Reset(nil)
		decoders.Put(d.dec)
		d.dec, d.out = nil, nil
	}
	return d.raw.Close()
}
