//go:build linux && cgo

package cabi

import (
	"errors"
	"io"

	"github.com/mica-mpi/mica/mpi"
)

// A request is Go's side of an MPI_Request.
type request struct {
	// operation is nil if nothing runs, as in a buffered send.
	operation  *mpi.Request
	owner      *errorOwner
	state      state
	persistent bool
	// status and err hold the outcome while the state is done.
	status mpi.Status
	err    error
	hooks  *hooks // nil for most
}

type state uint8

const (
	inactive state = iota
	running
	// done is complete, but not yet collected by the application. Package mpi has reported it.
	done
)

// hooks are what a request does beyond its operation. Each may be nil, and runs on the caller's thread.
type hooks struct {
	// start takes the place of the operation's Start. It returns nil if it is complete at once.
	start func() (*mpi.Request, error)
	// finish runs once for each completion, and returns the error to report in place of the one given.
	finish func(error) error
	// free runs when the request is gone.
	free func()
	// local marks an operation that ends without other ranks. A cancel leaves it, and a free waits for it.
	local bool

	generalized *generalized
}

type requestHandle handle

var requests pool[request]

// find returns nil for MPI_REQUEST_NULL.
func (h requestHandle) find() *request {
	r := requests.find(handle(h))
	if r == nil && handle(h) != requestNull {
		refuse(errRequest, "%#x is no request: it has been freed, or was never made", uintptr(h))
	}
	return r
}

func (h requestHandle) need() *request {
	r := h.find()
	if r == nil {
		refuse(errRequest, "the request is the null handle")
	}
	return r
}

// create points h at a new request. If operation is nil, that is complete.
func (h *requestHandle) create(owner *errorOwner, operation *mpi.Request) *request {
	made, r := requests.take(requestMark)
	*h, r.owner = requestHandle(made), owner
	r.run(operation)
	return r
}

func (r *request) run(operation *mpi.Request) {
	if r.operation, r.state = operation, running; operation == nil {
		r.state, r.status, r.err = done, emptyStatus, nil
	}
}

// start makes the request of an operation that has begun, or returns why that was refused.
func (h *requestHandle) start(owner *errorOwner, operation *mpi.Request) error {
	return h.startWith(owner, operation, nil)
}

// startWith is start for a request with hooks, which do not run if it is refused.
func (h *requestHandle) startWith(owner *errorOwner, operation *mpi.Request, with *hooks) error {
	if err := refusal(operation); err != nil {
		*h = requestHandle(requestNull)
		return err
	}
	h.create(owner, operation).hooks = with
	return nil
}

// refusal returns an error in the arguments of an operation. The others wait for its completion.
func refusal(operation *mpi.Request) error {
	err := operation.Err()
	if err == nil || isLoss(err) {
		return nil
	}
	for _, later := range [...]error{mpi.ErrTruncate, mpi.ErrMismatch, mpi.ErrIO, io.EOF} {
		if errors.Is(err, later) {
			return nil
		}
	}
	host.Collect(operation)
	return err
}

// isLoss reports whether err tells of a death or a revocation.
func isLoss(err error) bool {
	return errors.Is(err, mpi.ErrProcFailed) || errors.Is(err, mpi.ErrProcFailedPending) || errors.Is(err, mpi.ErrRevoked)
}

// persist returns a function that takes the results of an Init call.
func (h *requestHandle) persist(owner *errorOwner) func(*mpi.Request, error) error {
	return h.persistWith(owner, nil)
}

func (h *requestHandle) persistWith(owner *errorOwner, with *hooks) func(*mpi.Request, error) error {
	return func(operation *mpi.Request, err error) error {
		if *h = requestHandle(requestNull); err == nil {
			r := h.create(owner, operation)
			r.state, r.persistent, r.hooks = inactive, true, with
		}
		return err
	}
}

func (h requestHandle) restart() error {
	r := h.need()
	if !r.persistent || r.state != inactive {
		return owned(fail(errRequest, "the request is active, or not persistent"), r.owner)
	}
	operation, err := r.operation, error(nil)
	if r.hooks != nil && r.hooks.start != nil {
		operation, err = r.hooks.start()
	} else if err = operation.Start(); isLoss(err) && operation.Err() != nil {
		err = nil
	}
	if err == nil {
		r.run(operation)
	}
	return owned(err, r.owner)
}

// settle reports whether r is done, and makes it so if its operation is complete. It does not poll.
func (r *request) settle() bool {
	if r.state == running {
		if o := host.Collect(r.operation); o.Done {
			r.finish(mpi.Status{Source: int(o.Source), Tag: int(o.Tag), Bytes: o.Bytes, Cancelled: o.Cancelled}, o.Err)
		}
	}
	return r.state == done
}

func (r *request) finish(s mpi.Status, err error) {
	if err == io.EOF { //nolint:errorlint // a short read gives it bare, and is no error in C
		err = nil
	}
	if r.state, r.status, r.err = done, s, err; r.hooks != nil && r.hooks.finish != nil {
		r.err = r.hooks.finish(err)
	}
}

// A mode says whether a call that finds a request complete also ends it.
type mode bool

const collect, inspect mode = true, false

// report gives the outcome of r, which is done.
func (h *requestHandle) report(r *request, s *status, m mode) error {
	err, owner := s.set(r.status, r.err), r.owner
	if r.hooks != nil && r.hooks.generalized != nil {
		return r.hooks.generalized.report(h, s, m)
	}
	switch {
	case m == inspect:
	case r.persistent:
		r.state = inactive
	default:
		h.release(r)
	}
	return owned(err, owner)
}

func (h *requestHandle) release(r *request) {
	if r.hooks != nil && r.hooks.free != nil {
		r.hooks.free()
	}
	requests.give(handle(*h))
	*h = requestHandle(requestNull)
}

func (h *requestHandle) wait(s *status) error {
	r := h.find()
	switch {
	case r == nil || r.state == inactive:
		s.setEmpty()
		return nil
	case r.state == running:
		outcome, err := r.operation.Wait()
		if err != nil && errors.Is(err, mpi.ErrProcFailedPending) {
			return owned(err, r.owner)
		}
		r.finish(outcome, err)
	}
	return h.report(r, s, collect)
}

func (h *requestHandle) test(flag *int32, s *status, m mode) error {
	r := h.find()
	switch *flag = 1; {
	case r == nil || r.state == inactive:
		s.setEmpty()
		return nil
	case r.state == running:
		outcome, isDone, err := r.operation.Test()
		if !isDone {
			*flag = 0
			return owned(err, r.owner)
		}
		r.finish(outcome, err)
	}
	return h.report(r, s, m)
}

func (h requestHandle) cancel() error {
	r := h.need()
	switch {
	case r.hooks != nil && r.hooks.generalized != nil:
		return r.hooks.generalized.cancel()
	case r.state != running, r.hooks != nil && r.hooks.local:
		return nil
	}
	return owned(r.operation.Cancel(), r.owner)
}

func (h *requestHandle) free() error {
	r := h.need()
	if r.hooks != nil && r.hooks.generalized != nil {
		return r.hooks.generalized.free(h)
	}
	if !r.settle() && r.hooks != nil && r.hooks.local {
		r.finish(r.operation.Wait())
	}
	if err := r.operation.Free(); err != nil {
		return owned(err, r.owner)
	}
	h.release(r)
	return nil
}
