package osc

import (
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/params"
)

// Window is a window as a component sees it. Any goroutine may use it. A method that
// takes a rank needs one of the window's.
type Window opaque.Box[rma.Window]

func (w *Window) open() *rma.Window { return (*opaque.Box[rma.Window])(w).Open() }

// ID is the same on all the window's ranks, and differs from that of every other window
// that any of them has had.
func (w *Window) ID() uint64 { return w.open().Comm.Context }

// Rank returns this rank's number.
func (w *Window) Rank() int { return w.open().Comm.Rank }

// Size returns the number of ranks.
func (w *Window) Size() int { return len(w.open().Parts) }

// WorldRank returns a rank's number in the world communicator, or -1 if there is no such rank.
func (w *Window) WorldRank(rank int) int { return int(w.open().Comm.WorldRank(rank)) }

// Params returns the parameters as they were when the window was created, with its Info
// laid over them.
func (w *Window) Params() *params.Values { return w.open().Params }

// IsAllocated reports whether the framework has allocated the memory. Otherwise it is the
// application's.
func (w *Window) IsAllocated() bool { return w.open().Allocated }

// IsMapped reports whether this rank can load and store in rank's part: its own, or in an
// allocated window one on its node, unless the system refuses to share.
func (w *Window) IsMapped(rank int) bool {
	return rank == w.Rank() || w.open().Shared && w.open().IsNear(rank)
}

// Share returns count zeroed words that the window's ranks on this node share. All ranks call it,
// from Enable, and it fails on all or none. After Disable the words are still safe to touch.
func (w *Window) Share(count int) ([]atomic.Uint64, error) { return w.open().ShareWords(count) }

// Err returns why rank can no longer be reached, or nil. It is dead (errs.ErrProcFailed), or alive
// but cut off by a limit or setting (errs.ErrArg). Or the whole window has been revoked or freed or its
// session has ended: only then does this rank have an error itself. It changes only inside the engine, and never back.
func (w *Window) Err(rank int) error { return w.open().Parts[rank].Err() }

// Watch makes sure that Err learns of rank's death, as an exchange of messages would.
func (w *Window) Watch(rank int) { w.open().Watch(rank) }

// Await drives progress, and sleeps if there is none, until ready returns true. Call it
// outside the engine. ready is asked at once and after each Notify, inside the engine or outside.
func (w *Window) Await(ready func() bool) { w.open().Await(ready) }

// Notify has every Await ask again. Call it inside the engine.
func (w *Window) Notify() { w.open().Notify() }

// Spin drives progress until word, which a peer writes through shared memory, is at least want.
// It reports false when waiting longer would waste the core: then ask the peer for a message,
// and Await that. Call it outside the engine.
func (w *Window) Spin(word *atomic.Uint64, want uint64) bool {
	return w.open().Comm.Engine.Spin(word, want)
}
