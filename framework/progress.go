package framework

import "github.com/mica-mpi/mica/internal/progress"

// Poller is a component's hook into the rank's progress engine.
//
// The engine is a lock over all of a rank's communication. Code that runs
// "inside the engine" holds it, on whichever goroutine is driving progress: such
// code runs one piece at a time, is never re-entered, and must not block or
// call package mpi. A Poller's functions run inside the engine.
type Poller struct {
	// Poll does what can be done without waiting, and reports whether it did
	// anything. Waiters call it in a tight loop. It must not be nil.
	Poll func() (worked bool)
	// Needed, if not nil, spares the call of Poll while it points to false, which
	// shortens every other component's waits. Change it inside the engine.
	Needed *bool
	// Arm, if not nil, is called when the engine is about to sleep. From then
	// on, new work must either cause a call of [Env.Wake] or make ready a file
	// descriptor given to watch, which is always watched for reading. The engine
	// polls once more before it sleeps.
	Arm func(watch func(fd int, writable bool))
	// Disarm, if not nil, is called when the engine is awake again.
	Disarm func()
}

// AddPoller has the engine poll p until remove is called or the session ends.
// Both may be called inside the engine or outside.
func (e *Env) AddPoller(p Poller) (remove func()) {
	source := progress.Source(p)
	return e.open().AddSource(&source)
}

// Go runs f inside the engine, now or soon, without waiting for it. Calls from
// one goroutine run in order.
func (e *Env) Go(f func()) { e.open().Engine.Go(f) }

// Wake ends the engine's sleep, so that it polls. It does not block.
func (e *Env) Wake() { e.open().Engine.Wake() }
