package comm

import (
	"slices"

	"github.com/mica-mpi/mica/errs"
)

// retired in Comm.running keeps out all further blocking calls.
const retired = 1

// EnterBlocking admits a blocking call, unless another is in progress or the
// communicator is retired.
func (c *Comm) EnterBlocking(function uint8) bool {
	return c.running.CompareAndSwap(0, uint64(record(function, c.sequence.Load()+1)))
}

// RenameBlocking changes the function by which Running knows the call that was admitted.
func (c *Comm) RenameBlocking(function uint8) {
	c.running.Store(uint64(record(function, c.Running().Sequence())))
}

// WhyNotEntered explains a failed EnterBlocking.
func (c *Comm) WhyNotEntered() error {
	switch {
	case !c.retiring.Load():
		return errs.New(errs.ErrComm, "another goroutine is in a blocking collective on %s; concurrent collectives need a Dup or a persistent request each", c.Name())
	case c.holds.Load() > 0:
		return errs.New(errs.ErrFinalized, "the session has been finalized")
	}
	return errs.New(errs.ErrComm, "communicator %s has been freed", c.Name())
}

// LeaveBlocking ends what EnterBlocking admitted.
func (c *Comm) LeaveBlocking() {
	if c.running.Store(0); c.retiring.Load() {
		c.Retire()
	}
}

// Hold keeps the modules enabled for a call that outlives its caller.
func (c *Comm) Hold() { c.holds.Add(1) }

// Release drops one hold; the application's is dropped by Free. The last
// disables the modules. It may be called inside the engine or outside.
func (c *Comm) Release() {
	if c.holds.Add(-1) == 0 {
		c.Retire()
	}
}

// Retire disables the modules, whatever holds remain, as soon as no blocking call
// is using them.
func (c *Comm) Retire() {
	c.retiring.Store(true)
	if c.running.CompareAndSwap(0, retired) {
		c.Engine.Go(func() {
			c.disableInside()
			c.disabled = true
			c.releaseIfIdle()
		})
	}
}

// releaseIfIdle keeps the context open until an assembly has learned that it is given up.
func (c *Comm) releaseIfIdle() {
	if c.disabled && c.assemblies == 0 {
		c.Released(c)
	}
}

// OnDisable adds a module's Disable, or the like. Only the goroutine that assembles the table
// calls it.
func (c *Comm) OnDisable(f func()) { c.disables = append(c.disables, f) }

// Disable undoes an assembly that cannot be used. Call it outside the engine.
func (c *Comm) Disable() { c.Engine.Do(c.disableInside) }

func (c *Comm) disableInside() {
	for _, disable := range slices.Backward(c.disables) {
		disable()
	}
	for _, s := range c.subsets {
		s.disable()
	}
	c.disables, c.subsets = nil, nil
}
