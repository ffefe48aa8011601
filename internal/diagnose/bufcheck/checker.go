// Package bufcheck is mpi_check_buffers: it knows which request owns which memory.
// A request owns its buffers from its start until it is reported or freed, or its
// Done channel is closed, even if the operation itself ends sooner.
package bufcheck

import (
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/extent"
	"github.com/mica-mpi/mica/internal/request"
)

// Checker is one rank's record of owners. Any goroutine may use it.
type Checker struct {
	reporter *request.Reporter

	// mu also guards every owner. The engine takes it, so nothing that holds it may
	// wait for the engine.
	mu    sync.Mutex
	owned index
}

// New returns a checker for the requests that reporter completes.
func New(reporter *request.Reporter) *Checker {
	return &Checker{reporter: reporter, owned: newIndex()}
}

// CheckReceive refuses the buffers of a blocking receive if a request owns any part.
func (c *Checker) CheckReceive(recv ...datatype.Buffer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.findOwner(recv)
}

func (c *Checker) findOwner(recv []datatype.Buffer) error {
	for _, b := range recv {
		for o := range c.owned.near(b) {
			if extent.Collide(b, o.buffer) {
				return errs.New(errs.ErrBuffer, "the receive buffer is still owned by a request from %v; wait for that first", o.call)
			}
		}
	}
	return nil
}

func (c *Checker) add(o *owner) {
	o.owning = true
	c.adjust(o, 1)
}

func (c *Checker) remove(o *owner) {
	if o.owning {
		o.owning = false
		c.adjust(o, -1)
	}
}

func (c *Checker) adjust(o *owner, by int) {
	for _, b := range slices.Concat(o.send, o.recv) {
		c.owned.adjust(owned{b, o.call}, by)
	}
}
