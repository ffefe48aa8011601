//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"sync"
	"sync/atomic"
)

// A handle is laid out as objects.h says.
type handle uintptr

// The predefined handles that Go needs, from constants.txt. cgo would make pointers of the macros.
const (
	commNull      handle = 0x100
	commWorld     handle = 0x101
	commSelf      handle = 0x102
	messageNull   handle = 0x128
	messageNoProc handle = 0x129
	requestNull   handle = 0x180
	datatypeNull  handle = 0x200
)

const (
	slots       = 1 << C.INDEX_BITS
	generations = 1 << C.GENERATION_BITS
	chunkSlots  = 1024
)

// A table finds Go's side of an object by its handle, with no lock. The application orders the
// making and the freeing of a handle with its uses.
type table[T any] struct {
	chunks [slots / chunkSlots]atomic.Pointer[[chunkSlots]slot[T]]
}

type slot[T any] struct {
	handle handle
	value  *T
}

// find returns nil unless h is live.
func (t *table[T]) find(h handle) *T {
	if chunk := t.chunks[h%slots/chunkSlots].Load(); chunk != nil && chunk[h%chunkSlots].handle == h {
		return chunk[h%chunkSlots].value
	}
	return nil
}

func (t *table[T]) slot(h handle) *slot[T] {
	chunk := &t.chunks[h%slots/chunkSlots]
	if chunk.Load() == nil {
		chunk.CompareAndSwap(nil, new([chunkSlots]slot[T]))
	}
	return &chunk.Load()[h%chunkSlots]
}

func (t *table[T]) put(h handle, value *T) { *t.slot(h) = slot[T]{h, value} }
func (t *table[T]) remove(h handle)        { *t.slot(h) = slot[T]{} }

// A pool is a table of objects that C has no record of. It makes their handles, and reuses their values.
type pool[T any] struct {
	table[T]
	mu     sync.Mutex
	free   []handle
	unused handle
}

// The marks keep the handles of the pools apart from each other, and from C's.
const (
	requestMark handle = slots * generations << iota
	messageMark
)

// take returns a new handle, and its zero value.
func (p *pool[T]) take(mark handle) (handle, *T) {
	p.mu.Lock()
	h := p.unused
	if n := len(p.free); n > 0 {
		h, p.free = (p.free[n-1]+slots)%(slots*generations), p.free[:n-1]
	} else if h < slots {
		p.unused++
	} else {
		p.mu.Unlock()
		refuse(errNoMem, "%d requests or messages are live, which is the limit", slots)
	}
	p.mu.Unlock()
	s := p.slot(h)
	if s.handle = h | mark; s.value == nil {
		s.value = new(T)
	}
	return s.handle, s.value
}

// find returns nil unless h is live.
func (p *pool[T]) find(h handle) *T {
	if h == 0 { // what a free slot holds
		return nil
	}
	return p.table.find(h)
}

// give ends live handles.
func (p *pool[T]) give(handles ...handle) {
	for _, h := range handles {
		s := &p.chunks[h%slots/chunkSlots].Load()[h%chunkSlots]
		s.handle, *s.value = 0, *new(T)
	}
	p.mu.Lock()
	p.free = append(p.free, handles...)
	p.mu.Unlock()
}
