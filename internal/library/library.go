// Package library is what the libraries above package mpi need of it beyond its API. It
// lies beneath mpi, so its type parameters stand for *mpi.Comm and *mpi.Request.
package library

import (
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/request"
)

// Host is a communicator, as a library sees it. Any goroutine may call it.
type Host[Comm, Request any] interface {
	// Count counts a call.
	Count(calls.ID)
	// Usable returns nil, or why the communicator cannot communicate.
	Usable() error
	// Survives reports whether the job outlives the deaths of its ranks.
	Survives() bool
	// Wrap returns cause as the error of a call, in place of any call that cause names.
	Wrap(call calls.ID, cause error) error
	// Node returns the node of a rank.
	Node(rank int) int
	// Dependent returns a Dup that is revoked with the communicator, and what frees it.
	Dependent() (dup Comm, free func(), err error)
	// Refused returns a request that has failed.
	Refused(call calls.ID, cause error) Request
	// NewRequest returns an active request, which is done once complete has been called,
	// from any goroutine. It cannot be cancelled, nor freed before that.
	NewRequest(calls.ID) (r Request, complete func(request.Result, error))
	// Collect is a Test of any request that neither polls nor counts as a call.
	Collect(Request) Outcome
}

// Outcome is how a request stands. The rest is set only if it is Done.
type Outcome struct {
	request.Result
	Done, Cancelled bool
	Err             error
}

// hostOf is the func(Comm) Host[Comm, Request] of package mpi. It never changes after init.
var hostOf any

// Provide is for the init of package mpi.
func Provide[Comm, Request any](f func(Comm) Host[Comm, Request]) { hostOf = f }

// HostOf returns the Host of a communicator. That of a nil one is never usable.
func HostOf[Comm, Request any](c Comm) Host[Comm, Request] {
	return hostOf.(func(Comm) Host[Comm, Request])(c)
}
