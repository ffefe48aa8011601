// Package window runs one-sided calls. It chooses a window's component, checks each access,
// and carries it out in memory or hands it to the module.
package window

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/internal/diagnose/metrics"
	"github.com/mica-mpi/mica/internal/rma"
)

// Window is one rank's side of a window. Its methods run outside the engine unless they say
// otherwise, and do nothing for the target ProcNull.
type Window struct {
	*rma.Window
	// Provider names the component.
	Provider string

	module    *osc.Module
	unitBytes int
	targets   []target
	indirect  []int                // the targets that are not direct
	usage     *metrics.WindowUsage // nil if metrics are off

	set          *Set
	stopWatching func()
	// These run inside the engine.
	unlinkParent, ignoreRevocation func()
}

// target is what this rank keeps for one part.
type target struct {
	*rma.Part
	units  int
	direct bool
	// attached takes the place of direct for this rank's part of a dynamic window.
	attached bool
	// started counts the accesses that the module has taken, and flushed those known to be complete.
	started, flushed atomic.Uint64
	// lost is a request's failure, which the next flush reports too: other accesses may have
	// been dropped with that request's. It is guarded by the engine.
	lost error
	// held is how many shared locks this rank has, or exclusively.
	held atomic.Int64
}

const exclusively = -1

// Len returns how many units rank's part has, or 0 if there is no such rank.
func (w *Window) Len(rank int) int {
	if uint(rank) >= uint(len(w.targets)) {
		return 0
	}
	return w.targets[rank].units
}

// Fail makes every call, pending or to come, fail with cause. It runs inside the engine.
func (w *Window) Fail(cause error) {
	var failed []int
	self := w.Comm.Rank
	for i := range w.Parts {
		if rank := (self + i) % len(w.Parts); w.Parts[rank].Fail(cause) {
			failed = append(failed, rank)
		}
	}
	w.tellModule(failed...)
}

func (w *Window) onPeerFailure(worldRank int, cause error) {
	if rank := slices.Index(w.Comm.Local, int32(worldRank)); rank >= 0 && rank != w.Comm.Rank && w.Parts[rank].Err() == nil {
		w.Parts[rank].Fail(cause)
		w.tellModule(rank)
	}
}

func (w *Window) tellModule(failed ...int) {
	if w.module.Fail != nil {
		for _, rank := range failed {
			w.module.Fail(rank)
		}
	}
	w.Notify()
}

// Close ends the window on this rank alone.
func (w *Window) Close() { w.close(errs.New(errs.ErrComm, "window %s has been freed", w.Comm.Name())) }

func (w *Window) close(cause error) {
	if !w.set.remove(w) {
		return
	}
	w.stopWatching()
	w.Comm.Engine.Do(func() {
		w.Fail(cause)
		w.disable()
		w.unlinkParent()
		w.ignoreRevocation()
	})
	w.ReleaseMemory()
	w.usage.Add(-1, -len(w.Own().Memory))
}

func (w *Window) disable() {
	if w.module != nil && w.module.Disable != nil {
		w.module.Disable()
	}
}

// describe runs inside the engine.
func (w *Window) describe() (lines []string) {
	if w.module.Describe != nil {
		lines = w.module.Describe()
	}
	for rank := range w.targets {
		if held := w.targets[rank].held.Load(); held != 0 {
			lines = append(lines, fmt.Sprintf("holds the %s lock of rank %d", lockName(held == exclusively), rank))
		}
	}
	for i := range lines {
		lines[i] += fmt.Sprintf(" in window %s (osc %s)", w.Comm.Name(), w.Provider)
	}
	return lines
}

func byContext(a, b *Window) int { return cmp.Compare(a.Comm.Context, b.Comm.Context) }
