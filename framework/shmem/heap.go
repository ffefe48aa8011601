package shmem

import (
	"errors"
	"sync"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/memcopy"
)

// Heap is a btl.Memory among ranks that are goroutines and share one Heap. It
// uses ordinary slices, so the race detector sees every access. The zero Heap is
// ready to use.
type Heap struct {
	mu      sync.Mutex
	exposed map[btl.Handle]*exposure
	spare   []*exposure
	last    btl.Handle
}

type exposure struct {
	memory []byte
	copies sync.WaitGroup
}

// Expose implements btl.Memory.
func (h *Heap) Expose(_ int, memory []byte) btl.Handle {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.exposed == nil {
		h.exposed = make(map[btl.Handle]*exposure)
	}
	var e *exposure
	if n := len(h.spare); n > 0 {
		e, h.spare = h.spare[n-1], h.spare[:n-1]
	} else {
		e = new(exposure)
	}
	h.last++
	e.memory, h.exposed[h.last] = memory, e
	return h.last
}

// Withdraw implements btl.Memory. It returns once no peer is copying.
func (h *Heap) Withdraw(handle btl.Handle) {
	h.mu.Lock()
	e := h.exposed[handle]
	delete(h.exposed, handle)
	h.mu.Unlock()
	if e == nil {
		return
	}
	e.copies.Wait()
	e.memory = nil

	const mostSpare = 256
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.spare) < mostSpare {
		h.spare = append(h.spare, e)
	}
}

// Get implements btl.Memory.
func (h *Heap) Get(_ int, dst []byte, from btl.Handle, offset int) error {
	return h.borrow(from, offset, len(dst), func(memory []byte) { memcopy.Cached(dst, memory) })
}

// Put implements btl.Memory.
func (h *Heap) Put(_ int, to btl.Handle, offset int, src []byte) error {
	return h.borrow(to, offset, len(src), func(memory []byte) { memcopy.Cached(memory, src) })
}

var errNotExposed = errors.New("the memory is not exposed")

func (h *Heap) borrow(handle btl.Handle, offset, length int, use func([]byte)) error {
	h.mu.Lock()
	e := h.exposed[handle]
	if e == nil || offset < 0 || length > len(e.memory)-offset {
		h.mu.Unlock()
		return errNotExposed
	}
	e.copies.Add(1)
	h.mu.Unlock()
	defer e.copies.Done()
	use(e.memory[offset:][:length])
	return nil
}
