package progress

import "sync/atomic"

// Event happens once. What was written before Complete may be read after Done
// reports true. The zero Event is pending.
type Event struct{ state uint32 } // atomic, except in Set

const (
	pending uint32 = iota
	watched        // pending, and listed in sleepers.byEvent
	done
)

// Done reports whether the event has happened.
func (ev *Event) Done() bool { return atomic.LoadUint32(&ev.state) == done }

// Set completes an event that no other goroutine has seen yet.
func (ev *Event) Set() { ev.state = done }

// Reset makes a completed event pending again.
func (ev *Event) Reset() { atomic.StoreUint32(&ev.state, pending) }

// Complete makes ev happen. Call it inside the engine. The event's owner may
// reuse it as soon as it is done.
func (e *Engine) Complete(ev *Event) {
	e.completions++
	e.Settle(ev)
}

// Settle is Complete from outside the engine. A waiter that is polling notices
// only when it tires, so it is for events that are rarely awaited yet.
func (e *Engine) Settle(ev *Event) {
	if !atomic.CompareAndSwapUint32(&ev.state, pending, done) {
		e.sleepers.wake(ev)
	}
	if e.sleepers.onAny.Load() > 0 {
		e.sleepers.wake(nil)
	}
}

// Notify returns a channel that is closed when ev happens, with no further
// call from the application.
func (e *Engine) Notify(ev *Event) <-chan struct{} {
	if channel := e.sleepers.channel(ev); channel != nil {
		return channel
	}
	s := &sleeper{wake: make(chan struct{}), closes: true}
	if e.sleepers.add(ev, s) {
		e.Wake()
	} else {
		close(s.wake)
	}
	return s.wake
}
