package textio

import (
	"io"

	"github.com/millrace/millrace/internal/fileio"
)

// WriteOption changes how shards are written.
type WriteOption func(*writeConfig)

type writeConfig struct {
	compression fileio.Compression
}

// Gzip compresses the shards with gzip, and ends their names in ".gz".
func Gzip() WriteOption { return func(c *writeConfig) { c.compression = fileio.Gzip } }

// Zstd compresses the shards with zstd, and ends their names in ".zst".
func Zstd() WriteOption { return func(c *writeConfig) { c.compression = fileio.Zstd } }

func newSink(dir string, opts []WriteOption) *fileio.Sink[string] {
	var config writeConfig
	for _, opt := range opts {
		opt(&config)
	}
	return fileio.NewSink(dir, ".txt", config.compression, func(w io.Writer) (fileio.Encoder[string], error) {
		return &encoder{w: w}, nil
	})
}

// encoder gathers lines so as to write a block at a time.
type encoder struct {
	w   io.Writer
	buf []byte
}

func (e *encoder) Write(batch []string) error {
	buf := e.buf
	for _, line := range batch {
		if buf = append(append(buf, line...), '\n'); len(buf) >= blockBytes {
			if _, err := e.w.Write(buf); err != nil {
				return err
			}
			buf = buf[:0]
		}
	}
	e.buf = buf
	return nil
}

func (e *encoder) Close() error {
	_, err := e.w.Write(e.buf)
	return err
}
