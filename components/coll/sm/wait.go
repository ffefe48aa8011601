package sm

import (
	"sync/atomic"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
)

// await returns once a word of rank's board is at least want, or rank has left
// the call.
func (t *team) await(rank int, word *atomic.Uint64, want uint64) error {
	if word.Load() >= want || t.comm.Spin(word, want) {
		return nil
	}
	return t.sleep(rank, func() bool {
		return word.Load() >= want || t.of[rank].finished.Load() >= t.last
	})
}

// sleep waits in a receive from rank, which like any other costs no CPU, drives
// progress, and fails if rank dies.
func (t *team) sleep(rank int, ready func() bool) error {
	t.sleepers.Add(1)
	defer t.sleepers.Add(-1)
	sleepingOn := &t.of[t.rank].sleepingOn
	for !ready() {
		sleepingOn.Store(int32(rank + 1))
		// If rank has taken our request already, its message must be received.
		if ready() && sleepingOn.Swap(0) != 0 {
			break
		}
		if err := t.wakeUps.RecvFrom(rank, 0, datatype.Span{}); err != nil && !ready() {
			return err
		}
	}
	return nil
}

func (t *team) wakeSleepers() {
	if t.sleepers.Load() > 0 {
		t.sendWakeUps()
	}
}

func (t *team) sendWakeUps() {
	me := int32(t.rank + 1)
	for rank := range t.of {
		if sleepingOn := &t.of[rank].sleepingOn; sleepingOn.Load() == me && sleepingOn.CompareAndSwap(me, 0) {
			// A sleeper's death shows when somebody next waits for it.
			_ = t.wakeUps.SendTo(rank, 0, datatype.Span{})
		}
	}
}

func (t *team) recordFailure(err error) {
	f := &t.of[t.rank].failure
	f.sequence = t.stamp >> partBits
	f.class = uint32(errs.FailureCode(err))
	f.length = uint32(copy(f.text[:], err.Error()))
}

// whyLeft explains a post that rank will never make.
func (t *team) whyLeft(rank int) error {
	f := t.of[rank].failure
	class := errs.Code(f.class).Class()
	if f.sequence != t.stamp>>partBits || class == nil || int(f.length) > len(f.text) {
		if t.call.IsChild() {
			return errs.New(errs.ErrMismatch, "rank %d left the call before this part of it: it failed, or made a different call", rank)
		}
		return errs.New(errs.ErrMismatch, "rank %d made a different call; set mpi_check_collectives=true to see what each rank passed", rank)
	}
	return errs.New(class, "the call failed on rank %d: %s", rank, f.text[:f.length])
}
