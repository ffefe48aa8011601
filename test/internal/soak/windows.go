package soak

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// maxCount is the most elements in a block of a crossed job: enough for han's pipeline.
const maxCount = 12_000

// windowLen has room for a block that is put, a sum of blocks, and two counters.
func windowLen(count int) int { return 2*count + 2 }

func (r *crossedRank) exposedWindow(t *trial, _ *rand.Rand) error {
	w, err := mpi.NewWindow(t.c, t.keep(make([]int64, windowLen(t.count))))
	if err != nil {
		return err
	}
	return cmp.Or(t.useWindow(w, "pt2pt"), w.Free())
}

func (r *crossedRank) allocatedWindow(t *trial, _ *rand.Rand) error {
	return t.useNewAllocation("pt2pt")
}

func (r *crossedRank) nodeWindow(t *trial, _ *rand.Rand) error {
	node, err := t.c.SplitShared(0)
	if err != nil {
		return err
	}
	err = (&trial{node, members(node), t.count, t.root % node.Size(), t.buffers}).useNewAllocation("sm")
	return cmp.Or(err, node.Free())
}

// keptWindow uses one window for as long as the communicator lasts.
func (r *crossedRank) keptWindow(t *trial, _ *rand.Rand) (err error) {
	if r.keptOn != t.c {
		_ = r.freeKept() // it was revoked with its communicator
		if r.kept, err = mpi.AllocWindow[int64](t.c, windowLen(maxCount)); err != nil {
			return err
		}
		r.keptOn = t.c
	}
	clear(r.kept.Local())
	if err = t.useWindow(r.kept, "pt2pt"); err != nil {
		return cmp.Or(err, r.freeKept()) // which gives the buffers back
	}
	return nil
}

func (r *crossedRank) freeKept() (err error) {
	if r.kept != nil {
		err = r.kept.Free()
	}
	r.kept, r.keptOn = nil, nil
	return err
}

func (t *trial) useNewAllocation(provider string) error {
	w, err := mpi.AllocWindow[int64](t.c, windowLen(t.count))
	if err != nil {
		return err
	}
	return cmp.Or(t.useWindow(w, provider), w.Free())
}

// useWindow needs a window of zeros. If it fails, it revokes that.
func (t *trial) useWindow(w *mpi.Window[int64], provider string) (err error) {
	defer func() { err = revokeOn(err, t.c) }()
	if w.Provider() != provider {
		return fmt.Errorf("%s serves the window, not %s", w.Provider(), provider)
	}
	if err := w.Fence(); err != nil {
		return err
	}
	size, sumAt, counterAt := t.c.Size(), t.count, 2*t.count
	_, err = w.FetchAndOp(1, t.root, counterAt, mpi.Sum)
	if err := cmp.Or(err, w.Put(t.own(), (t.c.Rank()+1)%size, 0), w.Accumulate(t.own(), t.root, sumAt, mpi.Sum), t.addUnderLock(w, counterAt+1)); err != nil {
		return err
	}
	if err := w.Fence(); err != nil {
		return err
	}
	put, totals := slices.Clone(w.Local()[:t.count]), t.keep(make([]int64, t.count+2))
	return cmp.Or(
		verify(nil, put, t.block(t.members[(t.c.Rank()+size-1)%size])),
		verify(wait(w.Rget(totals, t.root, sumAt)), totals, append(t.sum(t.members), int64(size), int64(size))),
	)
}

// addUnderLock adds one to an element of the root's, in steps that only the lock makes atomic.
func (t *trial) addUnderLock(w *mpi.Window[int64], at int) (err error) {
	if err := w.Lock(t.root); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, w.Unlock(t.root)) }()
	value := t.keep(make([]int64, 1))
	if err := cmp.Or(w.Get(value, t.root, at), w.Flush(t.root)); err != nil {
		return err
	}
	value[0]++
	return w.Put(value, t.root, at)
}
