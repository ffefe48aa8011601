// Package rma is the state behind a window, beneath framework/osc: its memory, what an
// operation does to that, and which of its ranks can still be reached.
package rma

import (
	"log/slog"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/params"
)

// Window is one rank's side of a window.
type Window struct {
	// Comm is the window's own communicator.
	Comm   *comm.Comm
	Job    *job.Job
	Peers  *peer.Layer
	Params *params.Values
	Logger *slog.Logger
	// Holder is what a short lock holds while this rank has it: its rank + 1.
	Holder uint64
	// Parts has one for each rank.
	Parts []Part
	// Allocated means that the memory is not the application's, and Shared that the ranks of
	// each node also have each other's parts in Memory.
	Allocated, Shared bool
	// Whole is all the parts, end to end, if they are Shared on one node and not aligned.
	Whole []byte

	retirements []func() // of its segments
	changed     progress.Event
	// heapControl is the first control of this node if goroutine ranks share it, or nil.
	heapControl *control
}

// Part is one rank's memory, as this rank sees it.
type Part struct {
	Bytes int
	// Memory is nil unless this rank can load and store there.
	Memory []byte
	// Attached takes the place of Memory in this rank's part of a dynamic window. Elsewhere it is nil.
	Attached *Attached

	control *control
	failure atomic.Pointer[error]
	watched atomic.Bool
}

// Err returns why the part can no longer be reached, or nil. It is permanent.
func (p *Part) Err() error {
	if cause := p.failure.Load(); cause != nil {
		return *cause
	}
	return nil
}

// HasFailed is the quick form of Err.
func (p *Part) HasFailed() bool { return p.failure.Load() != nil }

// Fail sets Err, and reports whether it was nil. Call it inside the engine.
func (p *Part) Fail(cause error) bool { return p.failure.Swap(&cause) == nil }

// Own returns this rank's part. It fails only with the whole window, and before the others.
func (w *Window) Own() *Part { return &w.Parts[w.Comm.Rank] }

// IsNear reports whether rank is on this node.
func (w *Window) IsNear(rank int) bool { return w.Job.SameNode(int(w.Comm.Local[rank])) }

// Watch makes sure that rank's death is noticed. It may be called anywhere.
func (w *Window) Watch(rank int) {
	if watched := &w.Parts[rank].watched; !watched.Load() && !watched.Swap(true) {
		w.Comm.Engine.Go(func() { w.Peers.Connect(int(w.Comm.Local[rank])) })
	}
}

// Await drives progress until ready, which it asks after each Notify.
func (w *Window) Await(ready func() bool) { w.Comm.Engine.AwaitWith(nil, &progress.Wait{Ready: ready}) }

// Notify runs inside the engine.
func (w *Window) Notify() {
	w.changed.Reset()
	w.Comm.Engine.Complete(&w.changed)
}

// The race detector cannot follow a synchronization through a socket, so goroutine ranks
// that share memory repeat it on a word of that memory.

// ShowOrder is called before a release and after an acquisition that concern rank's part.
func (w *Window) ShowOrder(rank int) {
	if c := w.Parts[rank].control; w.heapControl != nil && c != nil {
		c.order.Add(1)
	}
}

// ShowFence is called before and after the nth barrier. Successive ones use different
// words, or a rank that leaves late would seem to follow what others do after it.
func (w *Window) ShowFence(n uint64) {
	if c := w.heapControl; c != nil {
		c.fences[n%2].Add(1)
	}
}
