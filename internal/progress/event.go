package progress

import "sync/atomic"

// Event happens once. What was written before Complete may be read after Done
// reports true. The zero Event is pending.
type Event struct{ state uint32 } // atomic, except in Set

const (
	pending uint32 = iota
	watched        // pending, and perhaps listed in sleepers
	done
)

// Done reports whether the event has happened.
func (ev *Event) Done() bool { return atomic.LoadUint32(&ev.state) == done }

// Set completes an event that no other goroutine has seen yet.
func (ev *Event) Set() { ev.state = done }

// Reset makes a completed event pending again.
func (ev *Event) Reset() { atomic.StoreUint32(&ev.state, pending) }

// markWatched sends the completion through the sleepers' lists, and reports false
// if it has happened.
func (ev *Event) markWatched() bool {
	return atomic.CompareAndSwapUint32(&ev.state, pending, watched) || atomic.LoadUint32(&ev.state) == watched
}

// Complete makes ev happen. Call it inside the engine. The event's owner may
// reuse it as soon as it is done.
func (e *Engine) Complete(ev *Event) {
	e.completions++
	e.CompleteOutside(ev)
}

// CompleteOutside is Complete from outside the engine. A waiter that is polling checks the
// event only after it stops, so use this only where a waiter is unlikely.
func (e *Engine) CompleteOutside(ev *Event) {
	if !atomic.CompareAndSwapUint32(&ev.state, pending, done) {
		e.sleepers.complete(ev)
	}
	if e.sleepers.onAny.Load() > 0 {
		e.sleepers.complete(nil)
	}
}

// Notify returns a channel that is closed when ev happens, with no further
// call from the application.
func (e *Engine) Notify(ev *Event) <-chan struct{} {
	channel, added := e.sleepers.channel(ev)
	if added {
		e.Wake()
	}
	return channel
}
