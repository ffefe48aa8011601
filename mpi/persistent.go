package mpi

import (
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/session"
)

// persistent is the state of a request that can be started again.
type persistent struct {
	operation request.Startable
	// claimed keeps two goroutines from starting the request at once.
	claimed atomic.Bool
	freed   atomic.Bool
}

func newPersistent(c *Comm, call calls.ID, operation request.Startable) *Request {
	r := newRequest(c, call, operation)
	r.persistent = &persistent{operation: operation}
	r.report()
	r.record.Event.Set()
	return r
}

// Start starts a persistent request, reading its buffers afresh. It gives
// [ErrRequest] if the request is running, freed or not persistent.
func (r *Request) Start() error {
	r.count(calls.Start)
	if err := r.claim(calls.Start); err != nil {
		return err
	}
	return r.restart(calls.Start)
}

// StartAll starts the requests in order. If one of them may not be started, none is.
func StartAll(rs ...*Request) error {
	requests(rs).count(calls.StartAll)
	for i, r := range rs {
		if err := r.claim(calls.StartAll); err != nil {
			for _, claimed := range rs[:i] {
				claimed.persistent.claimed.Store(false)
			}
			return err
		}
	}
	var first error
	for _, r := range rs {
		if err := r.restart(calls.StartAll); first == nil {
			first = err
		}
	}
	return first
}

// claim reserves r for restart.
func (r *Request) claim(call calls.ID) error {
	const running = "the request is running; wait for it first"
	switch {
	case r.isNil():
		return r.refuse(call, "the request is nil")
	case r.persistent == nil:
		return r.refuse(call, "the request is not persistent")
	case r.comm.session.rank.Finalized():
		return r.comm.wrap(call, session.ErrFinalized)
	case r.persistent.freed.Load():
		return r.refuse(call, "the request has been freed")
	case r.persistent.claimed.Swap(true):
		return r.refuse(call, running)
	case !r.isDone():
		r.persistent.claimed.Store(false)
		return r.refuse(call, running)
	}
	return nil
}

func (r *Request) restart(call calls.ID) error {
	p := r.persistent
	r.record.Renew()
	var err error
	if !r.comm.fast.open.Load() {
		err = r.comm.core.Failures.Revocation()
	}
	if err == nil {
		err = p.operation.Start(&r.record)
	} else {
		r.comm.rank.Requests.Settle(&r.record, request.Nothing, err)
	}
	p.claimed.Store(false)
	return r.comm.wrap(call, err)
}
