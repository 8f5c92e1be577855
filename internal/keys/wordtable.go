package keys

import (
	"encoding/binary"
	"unsafe"

	"github.com/millrace/millrace/internal/bigmem"
	"github.com/millrace/millrace/internal/invariants"
	"github.com/millrace/millrace/internal/prefetch"
)

// wordSlot takes 12 bytes. Its id counts from 1, and is 0 in an empty slot.
type wordSlot struct {
	word [8]byte
	id   uint32
}

func (s *wordSlot) key() uint64 { return binary.LittleEndian.Uint64(s.word[:]) }

// stir stands in for the hash, at half its cost: with spread after it, it is enough
// to break up keys that lie at even steps.
func stir(key uint64) uint64 {
	if invariants.Collide {
		return 0
	}
	key *= 0xD6E8FEB86659FD93
	return key ^ key>>32
}

type wordTable struct {
	slots []wordSlot
	shift uint
	count int
	width uintptr
	byID  []uint64 // filled on demand, from index 1
}

func (t *wordTable) Len() int   { return t.count }
func (t *wordTable) Bytes() int { return 12*len(t.slots) + 8*t.count }

func (t *wordTable) Reset() {
	if want := slotsFor(t.count); len(t.slots) > 4*want {
		t.slots = nil
		t.resize(want)
	} else {
		clear(t.slots)
	}
	t.count, t.byID = 0, t.byID[:0]
}

func (t *wordTable) Reserve(n int) {
	if 2*n > len(t.slots) {
		t.resize(slotsFor(n))
	}
}

func (t *wordTable) resize(n int) {
	old := t.slots
	t.slots, t.shift = bigmem.Make[wordSlot](n, n), shiftFor(n)
	for i := range old {
		if s := &old[i]; s.id != 0 {
			*t.probe(s.key()) = *s
		}
	}
}

// probe returns the key's slot, or the empty one where it belongs.
func (t *wordTable) probe(key uint64) *wordSlot {
	for at := stir(key) * spread >> (t.shift & 63); ; at = (at + 1) & uint64(len(t.slots)-1) {
		if s := &t.slots[at]; s.id == 0 || s.key() == key {
			return s
		}
	}
}

// tryHomes numbers the keys that sit in their home slot, and returns the rows of the others.
func (t *wordTable) tryHomes(b *Batch, ids *IDs) []int32 {
	of, slots, shift, mult := ids.prepare(len(b.words)), t.slots, t.shift&63, spread
	for i, key := range b.words[:len(of)] {
		of[i] = int32(stir(key) * mult >> shift) // the home slot, for now
	}
	prefetch.Of(slots, of)
	for i, key := range b.words[:len(of)] {
		s := &slots[of[i]]
		of[i] = (int32(s.id) - 1) | allIfNonZero(s.key()^key)
	}
	return ids.absent()
}

func (t *wordTable) Insert(b *Batch, ids *IDs) {
	missed := t.tryHomes(b, ids)
	t.Reserve(t.count + len(missed))
	for _, i := range missed {
		key := b.words[i]
		s := t.probe(key)
		if s.id == 0 {
			t.count++
			binary.LittleEndian.PutUint64(s.word[:], key)
			s.id = uint32(t.count)
		}
		ids.Of[i] = int32(s.id) - 1
	}
}

func (t *wordTable) Find(b *Batch, ids *IDs) {
	for _, i := range t.tryHomes(b, ids) {
		ids.Of[i] = int32(t.probe(b.words[i]).id) - 1
	}
}

func (t *wordTable) Keys(dst unsafe.Pointer, lo, hi int) error {
	if len(t.byID) != t.count+1 {
		t.byID = bigmem.Grow(t.byID[:0], t.count+1)[:t.count+1]
		for i := range t.slots {
			t.byID[t.slots[i].id] = t.slots[i].key()
		}
	}
	switch src := t.byID[lo+1 : hi+1]; t.width {
	case 8:
		copy(unsafe.Slice((*uint64)(dst), len(src)), src)
	case 4:
		narrow[uint32](dst, src)
	case 2:
		narrow[uint16](dst, src)
	default:
		narrow[uint8](dst, src)
	}
	return nil
}

func narrow[T uint8 | uint16 | uint32](dst unsafe.Pointer, src []uint64) {
	out := unsafe.Slice((*T)(dst), len(src))
	for i, w := range src {
		out[i] = T(w)
	}
}
