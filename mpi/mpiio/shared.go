package mpiio

import (
	"cmp"
	"io"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/mpi"
)

// sharedState is the shared position of a libraryFile, and the lock of its atomic mode. Both are
// in a window on rank 0, which need make no call for them.
//
// The window holds a counter, and the position is the counter less base. Only independent
// accesses add to it. Collective calls learn its value by summing what each rank has added, and
// move the position by changing base on every rank. So they never touch the window, and no rank
// can see a position that is half set.
type sharedState struct {
	window      *mpi.Window[int]
	whyNoWindow error // which only the calls that need the window report
	// File.mu guards these.
	added, base int
}

const sharedHome = 0

func newSharedWindow(c *mpi.Comm) (*mpi.Window[int], error) {
	var counter []int
	if c.Rank() == sharedHome {
		counter = make([]int, 1)
	}
	return mpi.NewWindow(c, counter)
}

// advance moves the position, and returns where it was.
func (s *sharedState) advance(elems int) (int, error) {
	if s.window == nil {
		return 0, s.whyNoWindow
	}
	counter, err := s.window.FetchAndOp(elems, sharedHome, 0, mpi.Sum)
	if err != nil {
		return 0, err
	}
	s.added += elems
	return counter - s.base, nil
}

func (f *libraryFile) SharedPosition() (position int, err error) {
	err = f.locally(calls.FileGetPositionShared, func() error {
		position, err = f.shared.advance(0)
		return f.team.cause(err)
	})
	return position, err
}

// measure checks an access that has no offset yet, and returns its elems. f is locked.
func (f *libraryFile) measure(a access) (int, error) {
	f.prepare(&a)
	return a.elems(a.end - a.first), a.refusal
}

// placeShared gives an independent access the shared position as its offset. f is locked.
func (f *libraryFile) placeShared(a *access) error {
	elems, err := f.measure(*a)
	if err == nil {
		a.at, err = f.shared.advance(elems)
	}
	return f.team.cause(err)
}

// placeInOrder is a step of a collective call, which puts each rank's access after those of the lower ranks.
func (f *libraryFile) placeInOrder(a *access) error {
	f.mu.Lock()
	elems, refusal := f.measure(*a)
	f.mu.Unlock()
	position, err := f.settleShared(refusal)
	if err != nil {
		return err
	}
	all := make([]int, f.team.comm.Size())
	if err := f.team.comm.Allgather(mpi.Slice([]int{elems}), mpi.Slice(all)); err != nil {
		return err
	}
	total := 0
	for rank, elems := range all {
		if rank == f.team.comm.Rank() {
			a.at = position + total
		}
		total += elems
	}
	f.moveShared(total)
	return nil
}

// settleShared is the first step of a collective call. It returns the shared position, once all
// ranks have made their earlier accesses.
func (f *libraryFile) settleShared(refusal error) (int, error) {
	if err := f.team.check(refusal); err != nil {
		return 0, err
	}
	f.mu.Lock()
	added, base := f.shared.added, f.shared.base
	f.mu.Unlock()
	counter, err := mpi.AllreduceValue(f.team.comm, added, mpi.Sum)
	return counter - base, err
}

// moveShared is for every rank to call alike.
func (f *libraryFile) moveShared(elems int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shared.base -= elems
}

func (f *libraryFile) SeekShared(offset, whence int, refusal error) error {
	return f.collectively(calls.FileSeekShared, func() error {
		position, err := f.settleShared(refusal)
		if err != nil {
			return err
		}
		from := position
		if whence != io.SeekCurrent {
			from, err = f.origin(whence)
		}
		if from+offset < 0 { // or it has overflowed
			err = cmp.Or(err, errs.New(errs.ErrArg, "%d elems from %d on is no position", offset, from))
		}
		if err = f.team.same(err, from+offset, "shared positions"); err == nil {
			f.moveShared(from + offset - position)
		}
		return err
	})
}

func (f *libraryFile) SetAtomic(atomic bool) error {
	return f.collectively(calls.FileSetAtomicity, func() (err error) {
		var lock *mpi.Window[int]
		flag := 0
		if atomic {
			lock, err, flag = f.shared.window, f.shared.whyNoWindow, 1
		}
		if err := f.team.same(err, flag, "flags"); err != nil {
			return err
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.atomicLock = lock
		return nil
	})
}

// transferAtomically is transferAlone under the lock of the whole file, which readers share.
func (f *File) transferAtomically(a *access) (int, error) {
	lock, unlock := a.atomicLock.RLock, a.atomicLock.RUnlock
	if a.direction == writing {
		lock, unlock = a.atomicLock.Lock, a.atomicLock.Unlock
	}
	if err := lock(sharedHome); err != nil {
		return 0, f.team.cause(err)
	}
	bytes, err := f.transferUnlocked(a)
	return bytes, cmp.Or(err, f.team.cause(unlock(sharedHome)))
}
