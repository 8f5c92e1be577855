// Package canonical hashes and orders values by their encoded bytes, with the
// same answer in every process.
package canonical

import (
	"bytes"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/core/graph"
)

// Abort fails the calling step for good, from a function that can return no error.
func Abort(err error) { panic(graph.Abort{Err: graph.Final(err)}) }

// Encoder is safe for concurrent use. Its methods must be called from a step,
// which they fail if a value cannot be encoded.
type Encoder[T any] struct {
	t       *graph.Type
	err     error
	scratch sync.Pool
}

type scratch[T any] struct {
	rows graph.Slice[T]
	buf  []byte
}

// New returns an encoder of T.
func New[T any]() *Encoder[T] {
	e := new(Encoder[T])
	e.t, e.err = graph.TypeOf[T]()
	e.scratch.New = func() any { return &scratch[T]{rows: graph.Slice[T]{Rows: make([]T, 2)}} }
	return e
}

func (e *Encoder[T]) borrow() *scratch[T] {
	if e.err != nil {
		Abort(e.err)
	}
	return e.scratch.Get().(*scratch[T])
}

func must(buf []byte, err error) []byte {
	if err != nil {
		Abort(err)
	}
	return buf
}

// Hash is equal for values that are equal as keys. Unlike the hash that
// partitions, it takes a seed, and every bit of it is fit for statistics.
func (e *Encoder[T]) Hash(v T, seed uint64) uint64 {
	s := e.borrow()
	s.rows.Rows[0] = v
	s.buf = must(e.t.AppendKey(s.buf[:0], &s.rows, 0))
	hash := xxh3.Hash(s.buf) ^ (seed+1)*0x9E3779B97F4A7C15
	e.scratch.Put(s)
	hash = (hash ^ hash>>30) * 0xBF58476D1CE4E5B9
	hash = (hash ^ hash>>27) * 0x94D049BB133111EB
	return hash ^ hash>>31
}

// Compare is an arbitrary but fixed order, in which only identical values tie.
func (e *Encoder[T]) Compare(a, b T) int {
	s := e.borrow()
	s.rows.Rows[0], s.rows.Rows[1] = a, b
	s.buf = must(e.t.AppendValue(s.buf[:0], &s.rows, 0))
	first := len(s.buf)
	s.buf = must(e.t.AppendValue(s.buf, &s.rows, 1))
	order := bytes.Compare(s.buf[:first], s.buf[first:])
	e.scratch.Put(s)
	return order
}
