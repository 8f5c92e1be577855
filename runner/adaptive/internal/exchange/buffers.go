package exchange

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/millrace/millrace/internal/invariants"
)

// bufferPool recycles the memory of plain columns, in powers of two. Users never
// see that memory, since plain values reach them as copies.
type bufferPool struct {
	mu   sync.Mutex
	free [48][][]byte
	// idle counts the free bytes. Beyond the limit they go to the collector.
	idle int64
}

const minBuffer = 64

func sizeClass(n int) int { return bits.Len(uint(max(n, minBuffer) - 1)) }

// get returns n bytes of any contents, aligned for any type.
func (p *bufferPool) get(n int) []byte {
	class := sizeClass(n)
	p.mu.Lock()
	if list := p.free[class]; len(list) > 0 {
		buf := list[len(list)-1]
		list[len(list)-1] = nil
		p.free[class] = list[:len(list)-1]
		p.idle -= int64(cap(buf))
		p.mu.Unlock()
		return buf[:n]
	}
	p.mu.Unlock()
	return aligned(1 << class)[:n]
}

func (p *bufferPool) put(buf []byte, limit int64) {
	if buf = buf[:cap(buf)]; len(buf) == 0 {
		return
	}
	if invariants.Scribble {
		scribble(buf)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle+int64(len(buf)) <= limit {
		class := sizeClass(len(buf))
		p.free[class] = append(p.free[class], buf)
		p.idle += int64(len(buf))
	}
}

func scribble(buf []byte) {
	for i := range buf {
		buf[i] = 0xA5
	}
}

// aligned allocates n bytes on an 8-byte boundary.
func aligned(n int) []byte {
	words := make([]uint64, n/8+min(n%8, 1))
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), n)
}

func (s *Store) recycle(buf []byte) {
	s.buffers.put(buf, s.Capacity+s.Capacity/8-s.used.Load())
}
