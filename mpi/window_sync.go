package mpi

import (
	"cmp"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/rma"
)

// Flush returns once the accesses that this rank has started to target are complete, here and there.
func (w *Window[T]) Flush(target int) error {
	if w.state() == nil {
		return nilWindowError(calls.Flush)
	}
	return w.end(calls.Flush, w.core.Flush(target))
}

// FlushAll is [Window.Flush] for every target. A dead one fails it only if an access to it
// may be lost, since no flush or request has completed that.
func (w *Window[T]) FlushAll() error {
	if w.state() == nil {
		return nilWindowError(calls.FlushAll)
	}
	return w.end(calls.FlushAll, w.core.FlushAll())
}

// Sync is a memory barrier for plain loads and stores in the window. It also makes a round of
// progress, so that a loop which watches its own part sees the accesses of other nodes at once.
func (w *Window[T]) Sync() error {
	if w.state() == nil {
		return nilWindowError(calls.WindowSync)
	}
	rma.Barrier()
	w.comm.engine.PollOrYield()
	return w.end(calls.WindowSync, w.core.Own().Err())
}

// Fence is collective. It returns once every rank has called it, and all the accesses and plain
// stores that they made before are complete.
func (w *Window[T]) Fence() error {
	if w.state() == nil {
		return nilWindowError(calls.Fence)
	}
	return w.fence(calls.Fence)
}

func (w *windowState) fence(call calls.ID) error {
	if err := w.core.Own().Err(); err != nil {
		return w.end(call, err)
	}
	lost := w.core.FlushAll() // the others are in the barrier all the same
	n := w.fences.Add(1)
	w.core.ShowFence(n)
	args, err := w.comm.table.Invoke(coll.Barrier, coll.Blocking)
	err = collectiveCall{w.comm, args, err}.runAs(call)
	w.core.ShowFence(n)
	return w.end(call, cmp.Or(lost, err))
}

// Lock waits for target's lock, which behaves as one sync.RWMutex for all goroutines of all
// ranks. It excludes only other locks, and never an access. Requests are served in their order,
// so a writer does not starve, and a second RLock by one goroutine may deadlock.
//
// If the target has died, or a rank that holds the lock against this call, it gives [ErrProcFailed].
func (w *Window[T]) Lock(target int) error { return w.state().lock(calls.Lock, target, true) }

// RLock is [Window.Lock] for a lock that is shared with other callers of RLock.
func (w *Window[T]) RLock(target int) error { return w.state().lock(calls.RLock, target, false) }

// Unlock flushes target, and then undoes a [Window.Lock] by any goroutine of this rank. Without
// one it gives [ErrSync].
func (w *Window[T]) Unlock(target int) error { return w.state().unlock(calls.Unlock, target, true) }

// RUnlock is [Window.Unlock] for a [Window.RLock].
func (w *Window[T]) RUnlock(target int) error { return w.state().unlock(calls.RUnlock, target, false) }

func (w *windowState) lock(call calls.ID, target int, exclusive bool) error {
	if w == nil {
		return nilWindowError(call)
	}
	return w.end(call, w.core.Lock(target, exclusive))
}

func (w *windowState) unlock(call calls.ID, target int, exclusive bool) error {
	if w == nil {
		return nilWindowError(call)
	}
	return w.end(call, w.core.Unlock(target, exclusive))
}

// epoch is the time from Post to Wait, or from Start to Complete.
type epoch struct {
	ranks    []int
	requests []*Request
}

// The tags of the messages that Post and Complete send on the window's communicator.
const postTag, completeTag = 0, 1

// Post tells origins that this rank's part is ready for them, and does not wait. With Start,
// Complete and Wait it is a Fence among neighbors alone. A second Post before Wait gives [ErrSync].
func (w *Window[T]) Post(origins Group) error {
	return w.state().synchronize(calls.Post, func() error { return w.post(origins) })
}

// Start waits until each of targets has called [Window.Post] with this rank. A second Start
// before Complete gives [ErrSync].
func (w *Window[T]) Start(targets Group) error {
	return w.state().synchronize(calls.WindowStart, func() error { return w.start(targets) })
}

// Complete flushes the targets of [Window.Start], and tells them so.
func (w *Window[T]) Complete() error {
	return w.state().synchronize(calls.Complete, func() error { return w.complete() })
}

// Wait waits until each origin of [Window.Post] has called Complete.
func (w *Window[T]) Wait() error {
	return w.state().synchronize(calls.WindowWait, func() error { return w.wait() })
}

func (w *windowState) synchronize(call calls.ID, step func() error) error {
	if w == nil {
		return nilWindowError(call)
	}
	if err := w.core.Own().Err(); err != nil {
		return w.end(call, err)
	}
	return w.end(call, step())
}

func (w *windowState) newEpoch(g Group) (*epoch, error) {
	e, rankOf := new(epoch), w.comm.Group().lookup(g.Size())
	for _, worldRank := range g.ranks {
		rank := rankOf(worldRank)
		if rank == Undefined {
			return nil, errs.New(errs.ErrRank, "the group has world rank %d, which is not in the window", worldRank)
		}
		e.ranks = append(e.ranks, rank)
	}
	return e, nil
}

func (w *windowState) post(origins Group) error {
	e, err := w.newEpoch(origins)
	if err != nil {
		return err
	}
	if !w.exposure.CompareAndSwap(nil, new(epoch)) {
		return errs.New(errs.ErrSync, "an earlier Post has had no Wait")
	}
	w.core.ShowOrder(w.comm.Rank())
	for _, origin := range e.ranks {
		e.requests = append(e.requests, w.comm.Irecv(Buffer{}, origin, completeTag), w.comm.Isend(Buffer{}, origin, postTag))
	}
	w.exposure.Store(e)
	return nil
}

func (w *windowState) start(targets Group) error {
	e, err := w.newEpoch(targets)
	if err != nil {
		return err
	}
	if !w.access.CompareAndSwap(nil, e) {
		return errs.New(errs.ErrSync, "an earlier Start has had no Complete")
	}
	for _, target := range e.ranks {
		_, failure := w.comm.Recv(Buffer{}, target, postTag)
		w.core.ShowOrder(target)
		err = cmp.Or(err, failure)
	}
	return err
}

func (w *windowState) complete() (err error) {
	e := w.access.Swap(nil)
	if e == nil {
		return errs.New(errs.ErrSync, "there has been no Start")
	}
	for _, target := range e.ranks {
		w.core.ShowOrder(target)
		err = cmp.Or(err, w.core.Flush(target), w.comm.Send(Buffer{}, target, completeTag))
	}
	return err
}

func (w *windowState) wait() (err error) {
	e := w.exposure.Swap(nil)
	if e == nil {
		return errs.New(errs.ErrSync, "there has been no Post")
	}
	for _, r := range e.requests {
		_, failure := r.Wait()
		err = cmp.Or(err, failure)
	}
	w.core.ShowOrder(w.comm.Rank())
	return err
}
