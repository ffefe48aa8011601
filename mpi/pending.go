package mpi

import (
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
)

// Under mpi_ft_enable, a nonblocking receive from AnySource is pending while it has no
// message and a death among its possible senders is not acknowledged. A wait for it then
// ends with ErrProcFailedPending, and leaves it active.

var errPending = errs.New(errs.ErrProcFailedPending,
	"a rank that might have been the sender has failed; the request stays active: call AckFailed and wait again, or cancel it")

// mayBePending reports whether p is such a receive.
func (c *Comm) mayBePending(p *match.Post) bool {
	return p.Peer == AnySource && p.Kind == match.Recv && c.core.Failures != nil
}

func (r *Request) watchesDeaths() bool { return r.isActive() && r.fromAnySource && !r.isDone() }

func (r *Request) isPending() (pending bool) {
	if !r.watchesDeaths() {
		return false
	}
	r.engine().Do(func() {
		pending = r.comm.core.Failures.UnacknowledgedSender() >= 0 && r.comm.rank.Matcher.IsUnmatched(&r.record)
	})
	return pending
}

func (r *Request) pendingError() error { return r.comm.wrap(r.call, errPending) }

// firstPending returns the index and the error of a pending request, or Undefined and nil.
func (rs requests) firstPending() (index int, err error) {
	if r := rs.outermost(); r.isNil() || !r.comm.isNil() && r.comm.core.Failures == nil {
		return Undefined, nil
	}
	if i := slices.IndexFunc(rs, (*Request).isPending); i >= 0 {
		return i, rs[i].pendingError()
	}
	return Undefined, nil
}

// awaitUnlessPending waits on c's engine until w is ready, or returns a pending request as
// firstPending does.
func (rs requests) awaitUnlessPending(c *Comm, w *progress.Wait) (index int, err error) {
	if c.core.Failures == nil || !slices.ContainsFunc(rs, (*Request).watchesDeaths) {
		c.engine.AwaitWith(nil, w)
		return Undefined, nil
	}
	for {
		w.Cancel = c.core.Failures.Layer().NextLoss()
		if c.engine.Poll(); w.Ready() {
			return Undefined, nil
		}
		if index, err = rs.firstPending(); err != nil || c.engine.AwaitWith(nil, w) {
			return index, err
		}
	}
}

// awaitUnlessPending is await for a request that watches for deaths.
func (r *Request) awaitUnlessPending(cancel <-chan struct{}) bool {
	for {
		nextLoss := r.comm.core.Failures.Layer().NextLoss()
		if r.engine().Poll(); r.isPending() {
			return false
		}
		either, stop := eitherOf(cancel, nextLoss)
		done := r.awaitUntil(either)
		if stop(); done {
			return true
		}
		select {
		case <-cancel:
			return false
		default:
		}
	}
}

// eitherOf returns a channel that is closed when one of two is. The first may be nil.
func eitherOf(first, second <-chan struct{}) (either <-chan struct{}, stop func()) {
	if first == nil {
		return second, func() {}
	}
	closed, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(closed)
		select {
		case <-first:
		case <-second:
		case <-stopped:
		}
	}()
	return closed, func() { close(stopped) }
}
