package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"io/fs"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/io/filesystem"
)

const (
	firstPartBytes = 8 << 20
	partsPerSize   = 1000 // S3 takes 10,000 parts
	abortTimeout   = 10 * time.Second
)

// writer sends a small file in one request. A large one goes in parts, one
// being filled while the one before is sent.
type writer struct {
	ctx       context.Context
	cancel    context.CancelFunc
	obj       object
	exclusive bool

	buf, spare []byte
	uploadID   string
	sent       int                  // parts started
	parts      []minio.CompletePart // the sending goroutine's while pending is set
	pending    chan error
	err        error
}

func newWriter(ctx context.Context, name string, exclusive bool) (filesystem.Writer, error) {
	o, err := locate(name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	return &writer{ctx: ctx, cancel: cancel, obj: o, exclusive: exclusive}, nil
}

func (w *writer) Write(p []byte) (n int, _ error) {
	for n < len(p) && w.err == nil {
		size := firstPartBytes << min(w.sent/partsPerSize, 7)
		if len(w.buf) == size {
			w.err = w.send()
			continue
		}
		chunk := p[n:min(len(p), n+size-len(w.buf))]
		if need := len(w.buf) + len(chunk); need > cap(w.buf) && (need > size/8 || w.sent > 0) {
			w.buf = append(make([]byte, 0, size), w.buf...)
		}
		w.buf = append(w.buf, chunk...)
		n += len(chunk)
	}
	return n, w.obj.fail("write", w.err)
}

// checksum lets the server refuse a body that was damaged on the way.
func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// send starts uploading the buffer as the next part.
func (w *writer) send() (err error) {
	if err := w.wait(); err != nil {
		return err
	}
	o := w.obj
	if w.uploadID == "" {
		if w.uploadID, err = o.core.NewMultipartUpload(w.ctx, o.bucket, o.key, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	w.sent++
	data, number, done := w.buf, w.sent, make(chan error, 1)
	w.buf, w.spare, w.pending = w.spare[:0], data, done
	go func() {
		part, err := o.core.PutObjectPart(w.ctx, o.bucket, o.key, w.uploadID, number, bytes.NewReader(data), int64(len(data)),
			minio.PutObjectPartOptions{Md5Base64: checksum(data), DisableContentSha256: true})
		w.parts = append(w.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag})
		done <- err
	}()
	return nil
}

func (w *writer) wait() error {
	if w.pending == nil {
		return nil
	}
	err := <-w.pending
	w.pending = nil
	return err
}

func (w *writer) Close() error {
	err := w.err
	if err == nil {
		err = w.publish()
	}
	w.Abort() // frees the parts unless they were published
	return w.obj.fail("write", err)
}

func (w *writer) publish() error {
	o, opts := w.obj, minio.PutObjectOptions{DisableContentSha256: true}
	if w.exclusive {
		opts.SetMatchETagExcept("*")
	}
	if w.uploadID == "" {
		_, err := o.core.PutObject(w.ctx, o.bucket, o.key, bytes.NewReader(w.buf), int64(len(w.buf)), checksum(w.buf), "", opts)
		return err
	}
	if err := w.send(); err != nil {
		return err
	}
	if err := w.wait(); err != nil {
		return err
	}
	_, err := o.core.CompleteMultipartUpload(w.ctx, o.bucket, o.key, w.uploadID, w.parts, opts)
	if err == nil {
		w.uploadID = ""
	}
	return err
}

func (w *writer) Abort() {
	w.cancel()
	_ = w.wait()
	if w.uploadID != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortTimeout)
		defer cancel()
		_ = w.obj.core.AbortMultipartUpload(ctx, w.obj.bucket, w.obj.key, w.uploadID) // else DropUploads will
	}
	w.buf, w.spare, w.uploadID, w.err = nil, nil, "", fs.ErrClosed
}
