// Package bufcheck is mpi_check_buffers: it knows which request owns which memory.
// A request owns its buffers from its start until it is reported or freed, or its
// Done channel is closed, even if the operation itself ends sooner.
package bufcheck

import (
	"iter"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/request"
)

// Checker is one rank's record of owners. Any goroutine may use it.
type Checker struct {
	reporter *request.Reporter

	// mu also guards every owner. The engine takes it, so nothing that holds it may
	// wait for the engine.
	mu     sync.Mutex
	byPage map[uintptr]map[*owner]struct{}
}

// New returns a checker for the requests that reporter completes.
func New(reporter *request.Reporter) *Checker {
	return &Checker{reporter: reporter, byPage: map[uintptr]map[*owner]struct{}{}}
}

// pages yields the keys under which buffers are indexed. All that are not
// contiguous are on page 0.
func pages(buffers ...datatype.Buffer) iter.Seq[uintptr] {
	const pageBytes = 16 << 10
	return func(yield func(uintptr) bool) {
		for _, b := range buffers {
			e := ExtentOf(b)
			for page := e.Low / pageBytes; b.Len() > 0 && page <= e.High/pageBytes; page++ {
				if !yield(page) {
					return
				}
			}
		}
	}
}

// CheckReceive refuses the buffers of a blocking receive if a request owns any part.
func (c *Checker) CheckReceive(recv ...datatype.Buffer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.findOwner(recv)
}

func (c *Checker) findOwner(recv []datatype.Buffer) error {
	for _, b := range recv {
		taken := func(owned datatype.Buffer) bool { return Collide(b, owned) }
		for page := range pages(b) {
			for o := range c.byPage[page] {
				if slices.ContainsFunc(o.recv, taken) || slices.ContainsFunc(o.send, taken) {
					return errs.New(errs.ErrBuffer, "the receive buffer is still owned by a request from %v; wait for that first", o.call)
				}
			}
		}
	}
	return nil
}

func (c *Checker) add(o *owner) {
	o.owning = true
	for page := range pages(slices.Concat(o.send, o.recv)...) {
		if c.byPage[page] == nil {
			c.byPage[page] = map[*owner]struct{}{}
		}
		c.byPage[page][o] = struct{}{}
	}
}

func (c *Checker) remove(o *owner) {
	if !o.owning {
		return
	}
	o.owning = false
	for page := range pages(slices.Concat(o.send, o.recv)...) {
		if delete(c.byPage[page], o); len(c.byPage[page]) == 0 {
			delete(c.byPage, page)
		}
	}
}
