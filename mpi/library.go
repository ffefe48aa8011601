package mpi

import (
	"errors"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/internal/request"
)

// libraryHost is a Comm as a [library.Host].
type libraryHost Comm

func init() {
	library.Provide(func(c *Comm) library.Host[*Comm, *Request] { return (*libraryHost)(c) })
}

func (h *libraryHost) Count(call calls.ID) { (*Comm)(h).count(call) }
func (h *libraryHost) Usable() error       { return (*Comm)(h).whyNoCommunication() }
func (h *libraryHost) Survives() bool      { return h.core.Failures != nil }
func (h *libraryHost) Node(rank int) int   { return h.rank.Job.Node(int(h.core.Local[rank])) }

func (h *libraryHost) Wrap(call calls.ID, cause error) error { return (*Comm)(h).wrapAs(call, cause) }

func (h *libraryHost) Dependent() (dup *Comm, free func(), err error) {
	if dup, err = (*Comm)(h).Dup(); err != nil {
		return nil, nil, err
	}
	unlink := func() {}
	if parent := h.core.Failures; parent != nil {
		h.engine.Do(func() { unlink = dup.core.Failures.RevokeWith(parent) })
	}
	return dup, func() {
		h.engine.Do(unlink)
		_ = dup.Free() // it fails only after Finalize, which has freed it
	}, nil
}

func (h *libraryHost) Refused(call calls.ID, cause error) *Request {
	return newRequest((*Comm)(h), call, nil).fail(withoutCall(cause))
}

func (h *libraryHost) NewRequest(call calls.ID) (*Request, func(request.Result, error)) {
	r := newRequest((*Comm)(h), call, libraryOperation{})
	return r, func(result request.Result, err error) {
		h.engine.Do(func() {
			r.record.Result = result
			h.rank.Requests.Complete(&r.record, withoutCall(err))
		})
	}
}

func (*libraryHost) Collect(r *Request) (o library.Outcome) {
	if o.Done = r.isDone(); o.Done {
		var s Status
		o.Err = r.finish(&s)
		o.Source, o.Tag, o.Count, o.Bytes, o.Cancelled = int32(s.Source), int32(s.Tag), s.Count, s.Bytes, s.Cancelled
	}
	return o
}

// libraryOperation is work that a library does on a goroutine of its own.
type libraryOperation struct{}

func (libraryOperation) Cancel(*request.Record) error { return errors.New("it cannot be cancelled") }

func (libraryOperation) Free(r *request.Record) error {
	if !r.Event.Done() {
		return errors.New("it cannot be freed while it runs; wait for it first")
	}
	return nil
}
