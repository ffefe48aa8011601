// Package coll is the contract of collective components.
//
// A communicator has a table of 66 slots: 22 operations, each blocking,
// nonblocking and persistent. When it is created, every component is queried.
// Those that all ranks accept are enabled from the lowest priority to the
// highest, ties by name; each overwrites only the slots that it fills, and sees
// the table beneath it, so that it can hand a call down or wrap it.
//
// Every rank must reach the same slots and the same algorithm, so decide by the
// communicator's size, its parameters, [Args.Bytes] and the operator alone.
// Package colltest checks a component against this contract.
package coll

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
	return mca.Entry{Framework: "coll", Name: name, New: mca.Factory(factory)}
}

// Component is one rank's instance of a collective component. It may also
// implement [InitQuerier], [FailureObserver], the optional interfaces of package framework, and
// io.Closer.
type Component interface {
	// Query offers a module for a new communicator. It must not communicate or
	// take resources, and may run for several communicators at once. An error
	// counts as a decline, with a warning.
	Query(*Comm) (*Module, error)
}

// InitQuerier is a component that can tell once, for the whole job, whether it
// is of any use.
type InitQuerier interface {
	// InitQuery is called when the peers' published values can be looked up. A
	// reason other than "" declines every communicator.
	InitQuery() (declined string)
}

// Module is a component's offer for one communicator.
type Module struct {
	// Declined, if not empty, is why the component does not serve this
	// communicator. A decline on one rank holds for all.
	Declined string
	// Priority ranks the modules. Negative declines; above 100 counts as 100.
	Priority int
	// Digests are hashes, by parameter name, of settings that lie outside the
	// parameter's value, such as a file's contents. Creating the communicator
	// fails if ranks differ in them.
	Digests map[string]uint64

	// Enable returns the slots that the module fills. It runs on every rank,
	// outside the engine, and may communicate through [Comm.NewCall]. If it fails
	// on any rank, all modules are disabled and the table is assembled afresh,
	// from new queries, without this one.
	Enable func(below Table) (Slots, error)
	// Fill takes the place of Enable in a module whose set-up neither communicates nor
	// fails. It returns the module's slot for one operation, given the slot beneath,
	// whose unfilled forms are nil. It is called outside the engine, one call at a
	// time, whenever the slot is wanted: never, more than once, or after Disable.
	// So it takes no resources, and its answers agree. A communicator whose modules
	// all have Fill builds only the slots that it uses, and saves an exchange.
	Fill func(op Operation, below Slot) Slot
	// Disable, if not nil, undoes a successful Enable, or frees what the slots of
	// Fill have taken, once the communicator is freed and its last request has ended,
	// or at Finalize. It runs inside the engine, and cannot communicate.
	Disable func()

	// Levels, if not nil, lists the sub-communicators on which this rank would run
	// children, so that ompi_info --explain can show who serves them. Ranks list those
	// that they share in one order. It must not communicate, and no job calls it.
	Levels func() []Level
}
