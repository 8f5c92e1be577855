package sdk

import (
	"sync/atomic"
	"unsafe"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// emitter collects the elements that a user's function gives, and passes them on
// in batches. Its first error sticks.
type emitter[T any] struct {
	values graph.Slice[T]
	// keys, if set, is filled alongside by the emitter's owner.
	keys  graph.Vector
	limit int
	// room is the length below which an element can simply be stored.
	room int
	stop *atomic.Bool
	task *graph.Task
	out  graph.Receiver
	err  error
	size *sizer[T]
}

func (e *emitter[T]) start(task *graph.Task, out graph.Receiver) {
	if e.task == nil {
		e.size = newSizer[T]()
	}
	e.task, e.out, e.stop, e.limit, e.room = task, out, task.Stop, task.BatchRows, 0
}

// yield adds an element, and reports whether more are wanted.
func (e *emitter[T]) yield(v T) bool {
	e.values.Rows = append(e.values.Rows, v)
	n := len(e.values.Rows)
	if e.room = min(cap(e.values.Rows), e.limit-1); e.size != nil {
		e.room = min(e.room, n+strip-1)
	}
	if n < e.limit && !e.stop.Load() && (e.size == nil || !e.size.endsLarge(e.values.Rows, e.limit)) {
		return true
	}
	return e.flush() == nil
}

// addAll adds elements, until the emitter fails.
func (e *emitter[T]) addAll(values []T) {
	for len(values) > 0 && e.err == nil {
		n := min(len(values), e.limit-len(e.values.Rows))
		if e.values.Rows, values = append(e.values.Rows, values[:n]...), values[n:]; len(e.values.Rows) >= e.limit {
			_ = e.flush() // the error sticks
		}
	}
}

// emit adds an element for a function that cannot be told to stop, and unwinds it if it must.
func (e *emitter[T]) emit(v T) {
	if !e.yield(v) {
		panic(graph.Abort{Err: e.err})
	}
}

func (e *emitter[T]) flush() error {
	if e.err == nil {
		e.err = e.task.Err()
	}
	batch := graph.Batch{Keys: e.keys, Values: &e.values}
	if e.err == nil && batch.Len() > 0 {
		e.err = e.out(batch)
	}
	if e.size != nil {
		clear(e.values.Rows) // or large ones would stay alive behind shorter batches
	}
	batch.Reset()
	if e.limit, e.room = e.task.BatchRows, 0; e.err != nil {
		e.limit = 0
	}
	return e.err
}

// each calls f for each row of a batch, until the task stops or the emitter fails, and flushes.
func (e *emitter[T]) each(in graph.Batch, f func(row int)) error {
	i, n := 0, in.Len()
	defer build.Blame(in, &i)
	for ; i < n && e.err == nil && !e.task.Stop.Load(); i++ {
		f(i)
	}
	return e.flush()
}

// pairEmitter is an emitter of keyed elements.
type pairEmitter[K, V any] struct {
	emitter[V]
	keyRows graph.Slice[K]
}

func newPairEmitter[K, V any]() *pairEmitter[K, V] {
	e := new(pairEmitter[K, V])
	e.keys = &e.keyRows
	return e
}

func (e *pairEmitter[K, V]) yieldPair(k K, v V) bool {
	n := len(e.values.Rows)
	if n < e.room && !e.stop.Load() {
		key, value := lengthen(&e.keyRows.Rows, n), lengthen(&e.values.Rows, n)
		*key, *value = k, v
		return true
	}
	e.keyRows.Rows = append(e.keyRows.Rows, k)
	more := e.yield(v)
	e.room = min(e.room, cap(e.keyRows.Rows))
	return more
}

//go:noinline
func (e *pairEmitter[K, V]) emitPair(k K, v V) {
	if !e.yieldPair(k, v) {
		panic(graph.Abort{Err: e.err})
	}
}

// lengthen makes a slice of length n one longer, with no check of its capacity, and
// returns the place of the new element.
func lengthen[T any](s *[]T, n int) *T {
	h := (*struct {
		data   unsafe.Pointer
		length int
	})(unsafe.Pointer(s))
	h.length = n + 1
	return (*T)(unsafe.Add(h.data, uintptr(n)*unsafe.Sizeof((*s)[0])))
}

// The functions below are what users' code calls for each element. Each repeats the
// common case in full, since calling a method for it would double the cost.

//go:noinline
func (e *emitter[T]) yieldFunc() func(T) bool {
	return func(v T) bool {
		n := len(e.values.Rows)
		if n >= e.room || e.stop.Load() {
			return e.yield(v)
		}
		*lengthen(&e.values.Rows, n) = v
		return true
	}
}

//go:noinline
func (e *emitter[T]) emitFunc() func(T) {
	return func(v T) {
		n := len(e.values.Rows)
		if n >= e.room || e.stop.Load() {
			e.emit(v)
			return
		}
		*lengthen(&e.values.Rows, n) = v
	}
}

//go:noinline
func (e *pairEmitter[K, V]) emitFunc() func(K, V) {
	return func(k K, v V) {
		n := len(e.values.Rows)
		if n >= e.room || e.stop.Load() {
			e.emitPair(k, v)
			return
		}
		key, value := lengthen(&e.keyRows.Rows, n), lengthen(&e.values.Rows, n)
		*key, *value = k, v
	}
}
