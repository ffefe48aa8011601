//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/mpi"
)

// Go's windows are always open. C's have epochs, which are kept here only to report a wrong call.
type epochs struct {
	// fenced means that the last fence may have begun an epoch, and accessed that it has.
	fenced, accessed atomic.Bool
	// started is nil, or says which ranks are targets of Win_start.
	started atomic.Pointer[[]bool]
	posted  atomic.Bool

	// locks has how each target is locked by Win_lock, and all the same for Win_lock_all.
	locks []atomic.Int32
	all   atomic.Int32
	// held counts the calls of Win_lock that have had no unlock, and heldNull those for MPI_PROC_NULL.
	held, heldNull atomic.Int32
}

// The ways to be locked. Under MPI_MODE_NOCHECK nothing is really taken.
const unlocked, lockedShared, lockedExclusively, lockedUnchecked = 0, 1, 2, 3

const errSync class = C.MPI_ERR_RMA_SYNC

func needAssertion(assertion, allowed int, names string) {
	if assertion&^allowed != 0 {
		refuse(C.MPI_ERR_ASSERT, "%#x is no assertion of this call, which takes %s", assertion, names)
	}
}

func (e *epochs) needRank(rank int) {
	if uint(rank) >= uint(len(e.locks)) {
		refuse(C.MPI_ERR_RANK, "the target is outside [0, %d), and is not MPI_PROC_NULL", len(e.locks))
	}
}

func (e *epochs) isLocked(target int) bool {
	return e.all.Load() != unlocked || e.locks[target].Load() != unlocked
}

// admit refuses an access that no epoch covers.
func (e *epochs) admit(target int) {
	if e.needRank(target); e.isLocked(target) {
		return
	}
	switch started := e.started.Load(); {
	case started != nil && (*started)[target]:
	case started != nil || !e.fenced.Load() || e.held.Load() > 0:
		refuse(errSync, "no epoch is open to rank %d; begin one by a fence, a start or a lock", target)
	case !e.accessed.Load():
		e.accessed.Store(true)
	}
}

// needOnlyLocks fails in an epoch that Win_lock cannot join.
func (e *epochs) needOnlyLocks() error {
	if e.accessed.Load() {
		return fail(errSync, "an access has had no closing MPI_Win_fence")
	}
	return e.needNoGroupEpoch()
}

func (e *epochs) needNoGroupEpoch() error {
	switch {
	case e.started.Load() != nil:
		return fail(errSync, "MPI_Win_start has had no MPI_Win_complete")
	case e.all.Load() != unlocked:
		return fail(errSync, "MPI_Win_lock_all has had no MPI_Win_unlock_all")
	}
	return nil
}

func (e *epochs) needNoLock() error {
	if e.held.Load() > 0 {
		return fail(errSync, "MPI_Win_lock has had no MPI_Win_unlock")
	}
	return nil
}

func (e *epochs) needNoAccessEpoch() error { return cmp.Or(e.needOnlyLocks(), e.needNoLock()) }

func (e *epochs) needNoExposure() error {
	if e.posted.Load() {
		return fail(errSync, "MPI_Win_post has had no MPI_Win_wait")
	}
	return nil
}

func (w *window) fence(assertion int) error {
	needAssertion(assertion, C.MPI_MODE_NOSTORE|C.MPI_MODE_NOPUT|C.MPI_MODE_NOPRECEDE|C.MPI_MODE_NOSUCCEED,
		"MPI_MODE_NOSTORE, NOPUT, NOPRECEDE and NOSUCCEED")
	if err := cmp.Or(w.needNoGroupEpoch(), w.needNoLock(), w.needNoExposure()); err != nil {
		return err
	}
	w.accessed.Store(false)
	w.fenced.Store(assertion&C.MPI_MODE_NOSUCCEED == 0)
	return w.Public.Fence()
}

// subgroup returns g, and the ranks that its members have in the window.
func (w *window) subgroup(g *group) (mpi.Group, []int) {
	picked := members(g)
	ranks, _ := session.World().Group().TranslateRanks(worldRanks(picked), w.group) // they are world ranks
	if i := slices.Index(ranks, mpi.Undefined); i >= 0 {
		refuse(C.MPI_ERR_GROUP, "rank %d of the group is not in the window", i)
	}
	return picked, ranks
}

func (w *window) post(g *group, assertion int) error {
	needAssertion(assertion, C.MPI_MODE_NOCHECK|C.MPI_MODE_NOSTORE|C.MPI_MODE_NOPUT, "MPI_MODE_NOCHECK, NOSTORE and NOPUT")
	origins, _ := w.subgroup(g)
	err := w.Public.Post(origins)
	if err == nil {
		w.posted.Store(true)
	}
	return err
}

func (w *window) start(g *group, assertion int) error {
	needAssertion(assertion, C.MPI_MODE_NOCHECK, "MPI_MODE_NOCHECK")
	targets, ranks := w.subgroup(g)
	if err := w.needNoAccessEpoch(); err != nil {
		return err
	}
	isTarget := make([]bool, len(w.locks))
	for _, rank := range ranks {
		isTarget[rank] = true
	}
	w.started.Store(&isTarget)
	return w.Public.Start(targets)
}

func (w *window) complete() error {
	w.started.Store(nil)
	return w.Public.Complete()
}

func (w *window) wait() error {
	w.posted.Store(false)
	return w.Public.Wait()
}

func (w *window) test(flag *int32) error {
	done, err := w.TryWait()
	if *flag = 0; done {
		*flag = 1
		w.posted.Store(false)
	}
	return err
}

func lockMode(lockType, assertion int) int32 {
	needAssertion(assertion, C.MPI_MODE_NOCHECK, "MPI_MODE_NOCHECK")
	switch {
	case lockType != C.MPI_LOCK_SHARED && lockType != C.MPI_LOCK_EXCLUSIVE:
		refuse(C.MPI_ERR_LOCKTYPE, "%d is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE", lockType)
	case assertion != 0:
		return lockedUnchecked
	case lockType == C.MPI_LOCK_SHARED:
		return lockedShared
	}
	return lockedExclusively
}

func (w *window) acquire(target int, mode int32) error {
	switch mode {
	case lockedShared:
		return w.Public.RLock(target)
	case lockedExclusively:
		return w.Public.Lock(target)
	}
	return nil
}

func (w *window) release(target int, mode int32) error {
	switch mode {
	case lockedShared:
		return w.Public.RUnlock(target)
	case lockedExclusively:
		return w.Public.Unlock(target)
	}
	return w.Public.Flush(target)
}

func (w *window) lock(lockType, target, assertion int) error {
	mode := lockMode(lockType, assertion)
	if target == mpi.ProcNull {
		w.heldNull.Add(1)
		return nil
	}
	w.needRank(target)
	if err := w.needOnlyLocks(); err != nil {
		return err
	}
	if !w.locks[target].CompareAndSwap(unlocked, mode) {
		return fail(errSync, "this rank has locked rank %d already", target)
	}
	if err := w.acquire(target, mode); err != nil {
		w.locks[target].Store(unlocked)
		return err
	}
	w.held.Add(1)
	return nil
}

func (w *window) unlock(target int) error {
	if target == mpi.ProcNull {
		if w.heldNull.Add(-1) < 0 {
			w.heldNull.Add(1)
		}
		return nil
	}
	w.needRank(target)
	mode := w.locks[target].Load()
	if mode == unlocked {
		return fail(errSync, "rank %d has not been locked by MPI_Win_lock", target)
	}
	err := w.release(target, mode)
	w.locks[target].Store(unlocked)
	w.held.Add(-1)
	return err
}

// lockAll takes the locks at once and in order. Taken at first use, they could deadlock with waiting writers.
func (w *window) lockAll(assertion int) error {
	mode := lockMode(C.MPI_LOCK_SHARED, assertion)
	if err := w.needNoAccessEpoch(); err != nil {
		return err
	}
	for target := range w.locks {
		if err := w.acquire(target, mode); err != nil {
			return cmp.Or(err, w.releaseFirst(target, mode))
		}
	}
	w.all.Store(mode)
	return nil
}

func (w *window) unlockAll() error {
	mode := w.all.Swap(unlocked)
	if mode == unlocked {
		return fail(errSync, "there has been no MPI_Win_lock_all")
	}
	return cmp.Or(w.Public.FlushAll(), w.releaseFirst(len(w.locks), mode))
}

func (w *window) releaseFirst(targets int, mode int32) (err error) {
	for target := 0; target < targets && mode != lockedUnchecked; target++ {
		err = cmp.Or(err, w.release(target, mode))
	}
	return err
}

func (w *window) flush(target int) error {
	if target != mpi.ProcNull {
		if w.needRank(target); !w.isLocked(target) {
			return fail(errSync, "rank %d is not locked", target)
		}
	}
	return w.Public.Flush(target)
}

func (w *window) flushAll() error {
	if w.all.Load() == unlocked && w.held.Load() == 0 && w.heldNull.Load() == 0 {
		return fail(errSync, "no rank is locked")
	}
	return w.Public.FlushAll()
}
