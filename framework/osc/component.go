// Package osc is the contract of one-sided components, which serve windows.
//
// When a window is created every component is queried, and of those that all ranks accept,
// the one of highest priority is enabled. Its module carries operations to the targets that
// are not reached through memory, and provides each target's lock.
//
// The rest is the framework's. It allocates the memory and shares it within each node, checks
// every argument, turns datatypes into runs of bytes, and makes Fence and the other
// synchronizations out of flushes and messages of its own. A module never sees a part's
// memory: it hands what arrives to [Window.Serve], which keeps it atomic against near origins.
//
// Ranks are numbered as in the window. Package osctest checks a component against this contract.
package osc

import (
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
)

// Register adds a component to every session. Call it from init. A duplicate or
// malformed name makes every start-up fail with an error that says so. Each rank
// calls factory for an instance of its own, on any goroutine.
func Register(name string, factory func() Component) { mca.Register(entry(name, factory)) }

// New describes a component for mpi.WithComponents, which adds it to one session
// only. The name and the factory are as for Register.
func New(name string, factory func() Component) framework.Registration {
	return framework.Registration(opaque.Of(entry(name, factory)))
}

func entry(name string, factory func() Component) mca.Entry {
	return mca.Entry{Framework: "osc", Name: name, New: mca.Factory(factory)}
}

// Component is one rank's instance of a one-sided component. It may also implement the
// optional interfaces of package framework, and io.Closer.
type Component interface {
	// Query makes an offer for a new window. It must not communicate or take resources, and
	// may run for several windows at once. An error counts as a decline, with a warning.
	Query(*Window) (*Offer, error)
}

// Offer is a component's answer for one window.
type Offer struct {
	// Declined, if not empty, is why the component does not serve this window. A decline
	// on one rank holds for all.
	Declined string
	// Priority ranks the offers. Negative declines; above 100 counts as 100.
	Priority int
	// Enable returns the module. It runs on every rank, outside the engine, and no rank uses
	// its module until it has returned on all. If it fails on any, the next offer is tried.
	Enable func() (*Module, error)
}

// Module serves one window on one rank. Lock and Unlock are required, and so are Start and
// Flush unless every target is direct. Those four are called outside the engine, by any
// goroutines at once, for a target within the window. The others may be nil.
type Module struct {
	// Direct reports whether the framework is to access a target by loads and stores, which
	// needs [Window.IsMapped]. It is asked once for each.
	Direct func(target int) bool

	// Start begins an access to a target that is not direct. It may hold the access back until
	// Flush, and may wait for earlier ones, but never for the target's application. The buffers
	// are the module's until the access completes or fails. Accesses that one goroutine starts
	// to one target take effect in that order.
	Start func(target int, a Access) error
	// Flush does not wait. It has done called once, inside the engine, when every access
	// to target for which Start has returned is complete, there and here, or has failed.
	Flush func(target int, done func(error))

	// Lock waits for target's lock, which is one readers-writer lock for all goroutines of all
	// ranks. No request may starve, and none needs a call from the target's application.
	// If a dead rank holds the lock against this request, the error matches errs.ErrProcFailed.
	Lock func(target int, exclusive bool) error
	// Unlock releases a lock that this rank holds, after a flush. It does not wait.
	Unlock func(target int, exclusive bool)

	// Fail runs inside the engine, once for each rank for which [Window.Err] has become an
	// error. All that waits for that rank must end, and leave its buffers alone. [Window.Notify] follows.
	Fail func(rank int)
	// Describe runs inside the engine for a hang report. It returns a line for each thing that
	// this rank waits for or holds up, such as "waits for the lock of rank 2".
	Describe func() []string
	// Disable runs inside the engine, last, when the window is freed or the session ends.
	Disable func()
}
