package progress

import "runtime"

// lockTries is how often a waiter finds the lock taken before it sleeps and
// leaves the polling to the holder.
const lockTries = 32

// maxChecks is how many events a wait for any may check, as other completions make
// it pass over its list, before it sleeps until one of its own.
const maxChecks = 4096

// Wait holds the options of a wait. Its functions run on the waiting goroutine,
// inside the engine or outside.
type Wait struct {
	// Cancel, when closed, ends the wait early.
	Cancel <-chan struct{}
	// Sleeping, if not nil, is called before each sleep.
	Sleeping func()

	// The other fields are for a wait on a list of events.

	// Ready ends the wait. It must be true once every event of the list is done.
	// A waiter asks it after any completion while it polls, and after a completion
	// in the list while it sleeps.
	Ready func() bool
	// Event returns member i of the list, from 0 to Count, or nil to skip it.
	Event func(i int) (*Engine, *Event)
	Count int
	// Completed, if not nil, is told before Ready is asked of each member that is
	// found done at a sleep or wakes the waiter.
	Completed func(i int)
	// Any means that one event ends the wait, and that Ready passes over the list.
	Any bool
	// Mixed means that the events belong to several engines. The waiter then leaves
	// the polling to their background goroutines.
	Mixed bool
}

func (w *Wait) over(ev *Event) bool {
	if ev != nil {
		return ev.Done()
	}
	return w.Ready()
}

// waiter is what a wait acquires if spinning does not end it.
type waiter struct {
	polling  bool // counted in Engine.pollers
	sleeper  *sleeper
	sleeps   int
	answered *stackRequest
	answer   *Blocked
}

func (e *Engine) release(t *waiter) {
	e.stopPolling(t)
	if t.sleeper != nil {
		t.sleeper.reset(0)
		e.sleepers.pool.Put(t.sleeper)
	}
	if t.answered != nil {
		t.withdrawAnswer()
	}
}

// Await drives progress until ev happens.
func (e *Engine) Await(ev *Event) {
	if !ev.Done() {
		e.await(ev, &Wait{}, false)
	}
}

// AwaitInside is Await for a caller that has entered the engine. It leaves.
func (e *Engine) AwaitInside(ev *Event) {
	if ev.Done() {
		e.Leave()
		return
	}
	e.await(ev, &Wait{}, true)
}

// AwaitWith drives progress until ev happens or, if that is nil, until w is ready.
// It reports false if w was cancelled first.
func (e *Engine) AwaitWith(ev *Event, w *Wait) bool { return w.over(ev) || e.await(ev, w, false) }

func (e *Engine) await(ev *Event, w *Wait, inside bool) (over bool) {
	if watch := e.config.Waiting; watch != nil {
		watch.start()
		defer watch.stop()
	}
	var t waiter
	for !over {
		// A waiter that is woken early polls again only if nobody else is asleep.
		// Otherwise every completion could cost a whole budget of polls.
		if !w.Mixed && (t.sleeper == nil || e.sleepers.count.Load() == 0) {
			if over = e.drive(ev, w, &t, inside); over {
				break
			}
		}
		if over = e.sleep(ev, w, &t); cancelled(w.Cancel) {
			break
		}
		inside = false
	}
	if t.polling || t.sleeper != nil {
		e.release(&t)
	}
	return over
}

// drive polls until w is over, and reports false if it is time to sleep first.
func (e *Engine) drive(ev *Event, w *Wait, t *waiter, inside bool) (over bool) {
	seen, checks, fullSpin := ^uint64(0), 0, e.budget.nextSpins()
	for idle, refused := 0, 0; ; inside = false {
		if !inside && !e.TryEnter() {
			if !w.Any && w.over(ev) {
				return true
			}
			if refused++; refused == lockTries || !e.startPolling(t) {
				return false
			}
			runtime.Gosched()
			continue
		}
		// The lock is kept while spinning: whoever wants it queues a task,
		// which the next poll runs.
		var worked bool
		for spins := fullSpin; ; spins-- {
			if worked = e.PollInside(); worked {
				e.budget.adjust(fullSpin, idle)
			}
			if seen != e.completions {
				seen = e.completions
				if w.over(ev) {
					e.Leave()
					return true
				}
				if checks += w.Count; w.Any && checks > maxChecks {
					e.unlock()
					return false
				}
			}
			if e.sleepers.count.Load() > 0 {
				break
			}
			// Work restarts the budget of a waiter that is alone. Among others, it
			// is likely to be theirs.
			if worked && e.pollers.Load() <= 1 {
				idle, spins = 0, fullSpin+1
			}
			if spins <= 0 || idle > 0 || w.Cancel != nil || worked && e.outside.due.Load() {
				break
			}
		}
		e.unlock()
		if cancelled(w.Cancel) {
			return false
		}
		if e.outside.due.Load() && e.outside.run() {
			continue
		}
		if idle++; idle > e.maxYields() || !e.startPolling(t) {
			return false
		}
		e.answerStackRequest(ev, w, t)
		if !worked {
			e.yield(idle)
		} else if e.hasOtherWaiters() {
			runtime.Gosched() // to those that the work has woken
		}
	}
}

func cancelled(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
