package coll

import "github.com/mica-mpi/mica/errs"

// BlockingFunc performs a call and returns when this rank's part is done. It
// runs on the application's goroutine, outside the engine, and one at a time on
// a communicator. It may keep a until it returns.
type BlockingFunc func(a *Args) error

// NonblockingFunc starts a call without waiting for any peer. It runs outside the
// engine: on the application's goroutine or, for a [Child], on any. If it returns
// nil, the component calls [Call.Finish] exactly once, and may keep a until then.
type NonblockingFunc func(a *Args) error

// PersistentFunc prepares a call that may be started many times. It may keep a
// until the plan is freed.
type PersistentFunc func(a *Args) (Plan, error)

// Plan is a prepared persistent call.
type Plan struct {
	// Start begins one run, on the terms of a NonblockingFunc, reading the buffers
	// afresh. Plans of one communicator may be started in any order, from any
	// goroutine; one plan's runs never overlap.
	Start func() error
	// Free, if not nil, is called when the request is freed, on the application's
	// goroutine and outside the engine. No run is then in progress.
	Free func()
}

// Slot is what a module offers for one operation. A nil form is left to the
// modules beneath.
type Slot struct {
	Blocking    BlockingFunc
	Nonblocking NonblockingFunc
	Persistent  PersistentFunc

	// Algorithm, if not nil, names what would run for a, for ompi_info --explain.
	// Only a's Operation, Bytes, Root, Op, Kernel and Params are set.
	Algorithm func(a *Args) string
	// Forced says that the user chose the blocking form's algorithm, so a module
	// above should not take the slot merely because it is faster.
	Forced bool
	// ForcedNonblocking says the same of the nonblocking and persistent forms.
	ForcedNonblocking bool
}

// Slots is what a module fills.
type Slots map[Operation]Slot

// Table is the slots beneath a module. It is read-only. Where no module fills a
// slot, its methods return a function that fails with an error naming the slot.
type Table map[Operation]Slot

// Fills reports whether some module fills the slot.
func (t Table) Fills(op Operation, form Form) bool {
	slot := t[op]
	switch form {
	case Nonblocking:
		return slot.Nonblocking != nil
	case Persistent:
		return slot.Persistent != nil
	default:
		return slot.Blocking != nil
	}
}

// Blocking returns the function in a blocking slot.
func (t Table) Blocking(op Operation) BlockingFunc {
	if f := t[op].Blocking; f != nil {
		return f
	}
	return func(a *Args) error { return unfilled(a, Blocking) }
}

// Nonblocking returns the function in a nonblocking slot.
func (t Table) Nonblocking(op Operation) NonblockingFunc {
	if f := t[op].Nonblocking; f != nil {
		return f
	}
	return func(a *Args) error { return unfilled(a, Nonblocking) }
}

// Persistent returns the function in a persistent slot.
func (t Table) Persistent(op Operation) PersistentFunc {
	if f := t[op].Persistent; f != nil {
		return f
	}
	return func(a *Args) (Plan, error) { return Plan{}, unfilled(a, Persistent) }
}

func unfilled(a *Args, form Form) error {
	c := a.open().Comm
	return errs.New(errs.ErrComm, "no component fills the slot %q with %s", a.Operation.Slot(form), c.Selection(c.Params))
}
