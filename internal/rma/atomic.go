package rma

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/errs"
)

// Every atomic operation on a part, from near or far, runs under that part's short lock.
// So any operators may be mixed, and a long accumulation runs in a vector kernel. A holder
// waits for nothing, and lets go after some microseconds. The lock of a dead one is taken over.

// control is what the ranks that reach a part share beside it.
type control struct {
	holder atomic.Uint64 // its rank + 1, or 0
	wanted atomic.Uint64 // not 0 asks a series of holds to pause
	// operand is guarded by holder. A kernel's arguments escape, so a value on the stack is copied here.
	operand [48]byte

	order  atomic.Uint64
	fences [2]atomic.Uint64
	_      [40]byte
}

const controlBytes = 128

// PieceBytes is about the most that one hold should cover.
const PieceBytes = 64 << 10

// Acquire takes p's short lock, unless p fails first. Call it outside the engine.
func (w *Window) Acquire(p *Part) error {
	if p.control.holder.CompareAndSwap(0, w.Holder) {
		return nil
	}
	return w.acquireContended(p)
}

func (w *Window) acquireContended(p *Part) error {
	const yields, pause = 4, 50 * time.Microsecond
	for round := 0; !w.TryAcquire(p); round++ {
		switch {
		case p.Err() != nil:
			return p.Err()
		case round < yields:
			runtime.Gosched()
		default:
			time.Sleep(pause) // the holder has lost its core
		}
	}
	return nil
}

// TryAcquire is Acquire that gives up after about the time of a long hold. It may be called anywhere.
func (w *Window) TryAcquire(p *Part) bool {
	const loads, loadsPerRequest = 16 << 10, 1 << 10
	c, holder := p.control, uint64(0)
	for i := 1; i <= loads; i++ {
		if holder = c.holder.Load(); holder == 0 && c.holder.CompareAndSwap(0, w.Holder) {
			return true
		}
		if i%loadsPerRequest == 0 {
			c.wanted.Store(1)
		}
	}
	if holder == 0 {
		return false
	}
	w.Watch(int(holder - 1))
	return errors.Is(w.Parts[holder-1].Err(), errs.ErrProcFailed) && w.Own().Err() == nil && c.holder.CompareAndSwap(holder, w.Holder)
}

// Release gives up p's short lock, unless it has been taken over.
func (w *Window) Release(p *Part) { p.control.holder.CompareAndSwap(w.Holder, 0) }

// GiveWay comes before a long hold, and lets a rank that has been spinning go first.
func (p *Part) GiveWay() {
	const loads = 1 << 10
	if c := p.control; c.wanted.Load() != 0 {
		c.wanted.Store(0)
		for i := 0; i < loads && c.holder.Load() == 0; {
			i++
		}
	}
}

// Barrier completes this goroutine's loads and stores before any that follow.
func Barrier() {
	var word atomic.Uint32
	word.Add(1)
}
