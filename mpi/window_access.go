package mpi

import (
	"errors"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/extent"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/internal/window"
)

// Put copies src to target's part, from element at on. It is not atomic: where it meets another
// access, synchronize the two, or use [Window.Accumulate] with [Replace].
func (w *Window[T]) Put(src []T, target, at int) error {
	if w.state() == nil {
		return nilWindowError(calls.Put)
	}
	return w.end(calls.Put, w.core.Put(rma.Bytes(src), target, at))
}

// Get fills dst from target's part, from element at on. Read dst only after a flush.
func (w *Window[T]) Get(dst []T, target, at int) error {
	if w.state() == nil {
		return nilWindowError(calls.Get)
	}
	return w.end(calls.Get, w.core.Get(rma.Bytes(dst), target, at))
}

// Accumulate combines src into target's part, from element at on. op is a predefined operator
// that has meaning for T, [Replace] or [NoOp]; one from [NewOp] gives [ErrOp].
//
// Accumulations, fetches and swaps are atomic for each element, whichever node they come from and
// whatever operators are mixed. Those from one goroutine to one place keep their order.
func (w *Window[T]) Accumulate(src []T, target, at int, op *Op) error {
	if w.state() == nil {
		return nilWindowError(calls.Accumulate)
	}
	return w.end(calls.Accumulate, w.accumulate(rma.Bytes(src), nil, target, at, op))
}

// GetAccumulate is [Window.Accumulate] that also fetches the elements as they were into old. The
// two slices have one length and do not overlap, except that [NoOp] ignores src.
func (w *Window[T]) GetAccumulate(src, old []T, target, at int, op *Op) error {
	if w.state() == nil {
		return nilWindowError(calls.GetAccumulate)
	}
	return w.end(calls.GetAccumulate, w.getAccumulate(rma.Bytes(src), rma.Bytes(old), target, at, op))
}

func (w *windowState) bind(op *Op) (rma.Operator, error) {
	if op == Sum && w.sum != rma.NoOp {
		return w.sum, nil
	}
	return rma.Bind(op, w.element)
}

func (w *windowState) accumulate(src, old []byte, target, at int, op *Op) error {
	o, err := w.bind(op)
	if err != nil {
		return err
	}
	return w.core.Accumulate(o, src, old, target, at, 0)
}

func (w *windowState) getAccumulate(src, old []byte, target, at int, op *Op) error {
	switch {
	case op == NoOp:
		src = nil
	case len(src) != len(old):
		return errs.New(errs.ErrCount, "src has %d elements, but old has %d", len(src)/w.element.Size(), len(old)/w.element.Size())
	case extent.Collide(datatype.Bytes(src), datatype.Bytes(old)):
		return window.ErrOverlap
	}
	return w.accumulate(src, old, target, at, op)
}

// FetchAndOp is [Window.GetAccumulate] for one element, and is complete on return.
func (w *Window[T]) FetchAndOp(v T, target, at int, op *Op) (old T, err error) {
	if w.state() == nil {
		return old, nilWindowError(calls.FetchAndOp)
	}
	values := [...]T{v, old}
	o, err := w.bind(op)
	if err == nil {
		err = w.core.Fetch(o, rma.Bytes(values[:1]), rma.Bytes(values[1:]), target, at)
	}
	return values[1], w.end(calls.FetchAndOp, err)
}

// CompareAndSwap stores new in an element if that holds old, and returns what it held. It is
// atomic, and complete on return. Unless T is an integer or a boolean, it gives [ErrType].
func (w *Window[T]) CompareAndSwap(old, new T, target, at int) (found T, err error) { //nolint:revive // as in sync/atomic
	if w.state() == nil {
		return found, nilWindowError(calls.CompareAndSwap)
	}
	values := [...]T{old, new, found}
	if w.swappable {
		err = w.core.Fetch(rma.CompareAndSwap, rma.Bytes(values[:2]), rma.Bytes(values[2:]), target, at)
	} else {
		err = errs.New(errs.ErrType, "%v is neither an integer nor a boolean", w.element)
	}
	return values[2], w.end(calls.CompareAndSwap, err)
}

// PutView is [Window.Put] with a datatype on each side. The target is count elements of t, whose
// origin is element at of its part. t may have other elements than T, but they must be those of
// src, as in a message. src may be the shorter; if it is the longer, that is [ErrTruncate].
func (w *Window[T]) PutView(src Buffer, target, at, count int, t *datatype.Type) error {
	return w.state().view(calls.Put, &window.View{Op: Replace, Data: src, Rank: target, At: at, Count: count, Type: t})
}

// GetView is [Window.PutView] in the other direction. dst may be the longer.
func (w *Window[T]) GetView(dst Buffer, target, at, count int, t *datatype.Type) error {
	return w.state().view(calls.Get, &window.View{Op: NoOp, Fetch: true, Result: dst, Rank: target, At: at, Count: count, Type: t})
}

// AccumulateView is [Window.Accumulate] with the arguments of [Window.PutView]. op applies to the
// basic elements of t, each of which is atomic.
func (w *Window[T]) AccumulateView(src Buffer, target, at, count int, t *datatype.Type, op *Op) error {
	return w.state().view(calls.Accumulate, &window.View{Op: op, Atomic: true, Data: src, Rank: target, At: at, Count: count, Type: t})
}

// GetAccumulateView is [Window.AccumulateView] that also fetches into old. src must be just as
// long as the target, unless op is [NoOp].
func (w *Window[T]) GetAccumulateView(src, old Buffer, target, at, count int, t *datatype.Type, op *Op) error {
	return w.state().view(calls.GetAccumulate,
		&window.View{Op: op, Atomic: true, Fetch: true, Data: src, Result: old, Rank: target, At: at, Count: count, Type: t})
}

func (w *windowState) view(call calls.ID, v *window.View) error {
	if w == nil {
		return nilWindowError(call)
	}
	w.comm.checkView(v.Data)
	w.comm.checkView(v.Result)
	return w.end(call, w.core.Access(v))
}

// Rput is [Window.Put] with a request in place of a flush. When that completes, so has the access,
// here and at the target.
func (w *Window[T]) Rput(src []T, target, at int) *Request {
	return w.state().request(calls.Rput, target, func() error { return w.core.Put(rma.Bytes(src), target, at) })
}

// Rget is [Window.Get] with a request, as for [Window.Rput].
func (w *Window[T]) Rget(dst []T, target, at int) *Request {
	return w.state().request(calls.Rget, target, func() error { return w.core.Get(rma.Bytes(dst), target, at) })
}

// Raccumulate is [Window.Accumulate] with a request, as for [Window.Rput].
func (w *Window[T]) Raccumulate(src []T, target, at int, op *Op) *Request {
	return w.state().request(calls.Raccumulate, target, func() error { return w.accumulate(rma.Bytes(src), nil, target, at, op) })
}

// RgetAccumulate is [Window.GetAccumulate] with a request, as for [Window.Rput].
func (w *Window[T]) RgetAccumulate(src, old []T, target, at int, op *Op) *Request {
	return w.state().request(calls.RgetAccumulate, target, func() error {
		return w.getAccumulate(rma.Bytes(src), rma.Bytes(old), target, at, op)
	})
}

func (w *windowState) request(call calls.ID, target int, start func() error) *Request {
	if w == nil {
		return newRequest(nil, call, nil).fail(errors.Unwrap(nilWindowError(call)))
	}
	w.counts.Add(call)
	r := newRequest(w.comm, call, accessOperation{})
	if err := start(); err != nil || w.core.IsComplete(target) {
		rma.Barrier()
		return r.fail(err)
	}
	w.core.OnComplete(target, func(err error) { w.comm.rank.Requests.Complete(&r.record, err) })
	return r
}

// accessOperation is an access to a window.
type accessOperation struct{}

func (accessOperation) Cancel(*request.Record) error {
	return errors.New("an access to a window cannot be cancelled")
}

func (accessOperation) Free(*request.Record) error { return nil }
