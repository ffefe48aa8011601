package window

import (
	"cmp"
	"sync"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/rma"
)

// flush is a module's Flush in progress.
type flush struct {
	engine *progress.Engine
	target *target
	covers uint64 // of target.started
	event  progress.Event
	err    error
	done   func(error)
	next   *flush
}

var flushes = sync.Pool{New: func() any {
	f := new(flush)
	f.done = func(err error) {
		f.err, f.target.lost = cmp.Or(err, f.target.lost), nil
		f.target.noteFlush(f.covers, err)
		f.engine.Complete(&f.event)
	}
	return f
}}

// noteFlush records the end of a flush that began when started was covers. It runs inside the engine.
func (t *target) noteFlush(covers uint64, err error) {
	if err == nil && covers > t.flushed.Load() {
		t.flushed.Store(covers)
	}
}

// isDirty reports whether an access may be incomplete, or has been lost.
func (t *target) isDirty() bool { return t.started.Load() > t.flushed.Load() }

// startFlush returns a list of flushes, with one of rank before next.
func (w *Window) startFlush(rank int, next *flush) *flush {
	f, t := flushes.Get().(*flush), &w.targets[rank]
	f.engine, f.target, f.covers, f.next = w.Comm.Engine, t, t.started.Load(), next
	f.event.Reset()
	w.module.Flush(rank, f.done)
	return f
}

func awaitFlushes(list *flush) (err error) {
	for list != nil {
		f := list
		f.engine.Await(&f.event)
		list, err = f.next, cmp.Or(err, f.err)
		f.engine, f.target, f.next = nil, nil, nil
		flushes.Put(f)
	}
	return err
}

// Flush completes the accesses to rank.
func (w *Window) Flush(rank int) error {
	switch t := w.reach(rank); {
	case t == nil:
		return w.whyNot(rank)
	case t.direct:
		rma.Barrier()
	case t.isDirty():
		return awaitFlushes(w.startFlush(rank, nil))
	}
	return nil
}

// FlushAll completes the accesses to every rank. A dead one fails it if any of those may be lost.
func (w *Window) FlushAll() error {
	var list *flush
	for _, rank := range w.indirect {
		if w.targets[rank].isDirty() {
			list = w.startFlush(rank, list)
		}
	}
	rma.Barrier()
	if err := awaitFlushes(list); err != nil {
		return err
	}
	return w.Own().Err()
}

// IsComplete reports whether the accesses to rank, a target that has just been accessed, all are.
func (w *Window) IsComplete(rank int) bool {
	return uint(rank) >= uint(len(w.targets)) || !w.targets[rank].isDirty()
}

// OnComplete has done called inside the engine once they are, given that they were not.
func (w *Window) OnComplete(rank int, done func(error)) {
	t := &w.targets[rank]
	covers := t.started.Load()
	w.module.Flush(rank, func(err error) {
		t.lost = cmp.Or(t.lost, err)
		t.noteFlush(covers, t.lost)
		done(err)
	})
}

func lockName(exclusive bool) string {
	if exclusive {
		return "exclusive"
	}
	return "shared"
}

// Lock waits for rank's lock.
func (w *Window) Lock(rank int, exclusive bool) error {
	t := w.reach(rank)
	if t == nil {
		return w.whyNot(rank)
	}
	if err := w.module.Lock(rank, exclusive); err != nil {
		return err
	}
	if w.ShowOrder(rank); exclusive {
		t.held.Store(exclusively)
	} else {
		t.held.Add(1)
	}
	return nil
}

// Unlock flushes, and gives up rank's lock even if that fails.
func (w *Window) Unlock(rank int, exclusive bool) error {
	if uint(rank) >= uint(len(w.targets)) {
		return w.whyNot(rank)
	}
	t := &w.targets[rank]
	if !t.forget(exclusive) {
		return cmp.Or(w.whyNot(rank), errs.New(errs.ErrSync, "this rank holds no %s lock of rank %d", lockName(exclusive), rank))
	}
	err := w.Flush(rank)
	if t.Err() == nil {
		w.ShowOrder(rank)
		w.module.Unlock(rank, exclusive)
	}
	return err
}

// forget takes one lock from held, if it has one of that kind.
func (t *target) forget(exclusive bool) bool {
	if exclusive {
		return t.held.CompareAndSwap(exclusively, 0)
	}
	for held := t.held.Load(); held > 0; held = t.held.Load() {
		if t.held.CompareAndSwap(held, held-1) {
			return true
		}
	}
	return false
}

// CheckUnlocked fails if this rank holds a lock that another might wait for.
func (w *Window) CheckUnlocked() error {
	for rank := range w.targets {
		if t := &w.targets[rank]; t.held.Load() != 0 && t.Err() == nil {
			return errs.New(errs.ErrSync, "this rank still holds the lock of rank %d; unlock it first", rank)
		}
	}
	return nil
}
