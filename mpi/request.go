package mpi

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Request is a nonblocking or persistent operation. It is active from its start
// until Wait, Test or one of their All, Any and Some forms reports its
// completion. A nil request is inactive. A Request is never reused for another
// operation, and any goroutine may use it.
type Request struct {
	record    request.Record
	*callInfo // nil in the zero Request
}

// callInfo describes the call that made a request. Many requests may share one.
type callInfo struct {
	comm          *Comm
	operation     request.Operation // nil if a send or receive was refused
	persistent    *persistent       // nil unless it is
	call          calls.ID
	checked       bool // operation is a request.Checked
	fromAnySource bool // see pending.go
}

// newRequest returns an active request, in one allocation. c may be nil.
func newRequest(c *Comm, call calls.ID, operation request.Operation) *Request {
	parts := new(struct {
		request  Request
		callInfo callInfo
		outcome  request.Outcome
	})
	r := &parts.request
	r.callInfo, r.record.Outcome = &parts.callInfo, &parts.outcome
	r.comm, r.call, r.operation, r.record.Result = c, call, operation, request.Nothing
	if !c.isNil() && c.session.buffers != nil {
		_, r.checked = operation.(request.Checked)
	}
	return r
}

// startRequest returns the request of an operation that it starts.
func startRequest(c *Comm, call calls.ID, operation request.Startable) *Request {
	r := newRequest(c, call, operation)
	_ = operation.Start(&r.record) // the request has the error too
	return r
}

// fail completes a request that no other goroutine has seen, and returns it.
func (r *Request) fail(err error) *Request {
	r.record.Err = err
	r.record.Event.Set()
	return r
}

func (r *Request) isNil() bool    { return r == nil || r.callInfo == nil }
func (r *Request) isActive() bool { return !r.isNil() && !r.record.IsReported() }
func (r *Request) isDone() bool   { return r.isNil() || r.record.Event.Done() }

// report makes a completed request inactive, and says whether it was active.
func (r *Request) report() bool { return r.record.MarkReported() }

func (r *Request) count(call calls.ID) {
	if !r.isNil() {
		r.comm.count(call)
	}
}

// engine is for a request that is not done, which therefore has a communicator.
func (r *Request) engine() *progress.Engine { return r.comm.engine }

// endCheck tells a checked operation that its buffers are the application's again,
// now or when it completes.
func (r *Request) endCheck() {
	if !r.isNil() && r.checked {
		r.operation.(request.Checked).EndCheck()
	}
}

// collectErr is Err for a request that is done and about to be reported.
func (r *Request) collectErr() error {
	if r.record.Err == nil && !r.checked {
		return nil
	}
	return r.endCheckAndErr()
}

func (r *Request) endCheckAndErr() error {
	r.endCheck()
	return r.Err()
}

// outcome returns the status and error of a request that is done.
func (r *Request) outcome(status *Status) error {
	status.set(request.Nothing)
	if r.isNil() {
		return nil
	}
	err := r.record.Err
	if status.Cancelled = err != nil && errors.Is(err, request.ErrCancelled); status.Cancelled {
		return nil
	}
	status.set(r.record.Result)
	if err == io.EOF { //nolint:errorlint // a read of a file gives it bare
		return err
	}
	if err == nil && r.checked {
		err = r.operation.(request.Checked).CheckErr()
	}
	return r.comm.wrap(r.call, err)
}

// await drives progress until r is done, and reports false if cancel, which may
// be nil, is closed first, or if r is pending after a death.
func (r *Request) await(cancel <-chan struct{}) bool {
	switch {
	case r.isDone():
		return true
	case r.fromAnySource:
		return r.awaitUnlessPending(cancel)
	}
	return r.awaitUntil(cancel)
}

func (r *Request) awaitUntil(cancel <-chan struct{}) bool {
	var wait progress.Wait
	if wait.Cancel = cancel; cancel == nil {
		wait.Sleeping = r.record.MarkAwaited
	} else {
		wait.Sleeping = r.markCancellableWait
	}
	done := r.engine().AwaitWith(&r.record.Event, &wait)
	if !done {
		r.record.SetWaitGroup(0)
	}
	return done
}

// markCancellableWait notes that a goroutine waits for r, but may stop.
func (r *Request) markCancellableWait() { r.record.SetWaitGroup(r.comm.rank.Requests.NewWaitGroup(1)) }

func (r *Request) finish(status *Status) error {
	if r.isNil() {
		return r.outcome(status)
	}
	if r.record.Err == nil && !r.checked {
		status.set(r.record.Result)
		r.report()
		return nil
	}
	r.endCheck()
	err := r.outcome(status)
	r.report()
	return err
}

// Wait waits for the operation to complete. It returns the same status and error until
// the next Start. Only [ErrProcFailedPending] leaves the request active.
func (r *Request) Wait() (status Status, err error) {
	r.count(calls.Wait)
	if !r.await(nil) {
		return emptyStatus, r.pendingError()
	}
	err = r.finish(&status)
	return status, err
}

// WaitContext is a Wait that returns ctx.Err() if ctx ends first. The request is
// then still active, and still owns its buffers.
func (r *Request) WaitContext(ctx context.Context) (status Status, err error) {
	r.count(calls.Wait)
	if ctx == nil {
		return emptyStatus, callError{calls.WaitContext, -1, errs.New(errs.ErrArg, "the context is nil")}
	}
	if !r.await(ctx.Done()) {
		return emptyStatus, cmp.Or(ctx.Err(), r.pendingError())
	}
	err = r.finish(&status)
	return status, err
}

// Test is a Wait that reports false instead of waiting.
func (r *Request) Test() (status Status, done bool, err error) {
	r.count(calls.Test)
	if !r.isDone() {
		r.engine().PollOrYield()
		if r.fromAnySource && r.isPending() {
			return emptyStatus, false, r.pendingError()
		}
		if !r.isDone() {
			return emptyStatus, false, nil
		}
	}
	err = r.finish(&status)
	return status, true, err
}

var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed when the operation completes, with no
// further call needed. Ask again after each Start. It does not report the
// completion: the request stays active.
func (r *Request) Done() <-chan struct{} {
	r.endCheck()
	if r.isDone() {
		return closedChannel
	}
	r.markCancellableWait()
	return r.engine().Notify(&r.record.Event)
}

// Err returns the operation's error if it has completed with one, as it has at
// once for a bad argument. It neither waits nor reports the completion.
func (r *Request) Err() error {
	if !r.isDone() {
		return nil
	}
	return r.outcome(new(Status))
}

// Cancel asks for a send or receive to be taken back. Wait then says whether it
// was: an operation is cancelled or carried out, never both. A receive can be
// cancelled until it is matched, and so can a send that has not completed, even
// while the peer makes no call. A collective cannot: that is [ErrRequest].
func (r *Request) Cancel() error {
	r.count(calls.Cancel)
	if r.isNil() || r.operation == nil {
		return nil
	}
	if err := r.operation.Cancel(&r.record); err != nil {
		return r.refuse(calls.Cancel, err.Error())
	}
	return nil
}

// Free gives up the request. A send or receive that is running goes on to its end
// unreported; a running collective or partitioned transfer gives [ErrRequest]. Only
// those two, when persistent, hold anything that needs freeing.
func (r *Request) Free() error {
	r.count(calls.RequestFree)
	if r.isNil() {
		return nil
	}
	if r.operation != nil {
		if err := r.operation.Free(&r.record); err != nil {
			return r.refuse(calls.RequestFree, err.Error())
		}
	}
	if r.report(); r.persistent != nil {
		r.persistent.freed.Store(true)
	}
	return nil
}

func (r *Request) refuse(call calls.ID, why string) error {
	if r.isNil() {
		return callError{call, -1, errs.New(errs.ErrRequest, "%s", why)}
	}
	return r.comm.wrap(call, errs.New(errs.ErrRequest, "%v: %s", r.call, why))
}
