package progress

import (
	"runtime"
	"sync/atomic"
	"time"
)

// lockTries is how often a waiter finds the lock taken before it sleeps and
// leaves the polling to the holder.
const lockTries = 32

// Wait is the terms of a wait.
type Wait struct {
	// Ready ends a wait for no particular event. It is asked again after any event
	// has completed.
	Ready func() bool
	// Cancel, when closed, ends the wait early.
	Cancel <-chan struct{}
	// Sleeping, if not nil, is called before each sleep.
	Sleeping func()
}

func (w *Wait) over(ev *Event) bool {
	if ev != nil {
		return ev.Done()
	}
	return w.Ready()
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

func (e *Engine) await(ev *Event, w *Wait, inside bool) bool {
	if watch := e.config.Waiting; watch != nil {
		watch.start()
		defer watch.stop()
	}
	for !e.drive(ev, w, inside) {
		if !e.sleep(ev, w) {
			return false
		}
		if w.over(ev) {
			break
		}
		inside = false
	}
	return true
}

// drive polls until w is over or patience runs out.
func (e *Engine) drive(ev *Event, w *Wait, inside bool) (over bool) {
	seen, fullSpin := ^uint64(0), e.patience.nextSpins()
	for idle, refused := 0, 0; idle <= e.patience.yields && refused < lockTries; inside = false {
		if !inside && !e.TryEnter() {
			if w.over(ev) {
				return true
			}
			refused++
			runtime.Gosched()
			continue
		}
		// The lock is kept while spinning: whoever wants it queues a task,
		// which the next poll runs.
		for spins := fullSpin; ; spins-- {
			worked := e.PollInside()
			if worked {
				e.patience.noteEnd(fullSpin, idle)
			}
			if seen != e.completions {
				seen = e.completions
				if w.over(ev) {
					e.Leave()
					return true
				}
			}
			if worked {
				if idle, spins = 0, fullSpin+1; e.outside.due.Load() {
					break
				}
			}
			if spins <= 0 || idle > 0 || w.Cancel != nil || e.sleepers.count.Load() > 0 {
				break
			}
		}
		e.unlock()
		if cancelled(w.Cancel) {
			break
		}
		if e.outside.due.Load() && e.outside.run() {
			continue
		}
		idle++
		e.yield(idle)
	}
	return w.over(ev)
}

func cancelled(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Spin drives progress until word is at least want, and reports false if
// patience runs out first. It never sleeps, since nobody would wake it.
func (e *Engine) Spin(word *atomic.Uint64, want uint64) bool {
	if watch := e.config.Waiting; watch != nil {
		watch.start()
		defer watch.stop()
	}
	// Most waits end before the first poll, which would only delay noticing that.
	const looksPerPoll = 512
	fullSpin := e.patience.nextSpins()
	for range fullSpin / 32 {
		for range looksPerPoll {
			if word.Load() >= want {
				return true
			}
		}
		e.Poll()
	}
	for round := 1; round <= e.patience.yields; round++ {
		if word.Load() >= want {
			e.patience.noteEnd(fullSpin, round-1)
			return true
		}
		if !e.Poll() {
			e.yield(round)
		}
	}
	return false
}

// sleep blocks until w may be over, and reports false if it was cancelled.
func (e *Engine) sleep(ev *Event, w *Wait) bool {
	if w.Sleeping != nil {
		w.Sleeping()
	}
	s := sleeperPool.Get().(*sleeper)
	defer sleeperPool.Put(s)
	if !e.sleepers.add(ev, s) {
		return true
	}
	defer func() {
		e.sleepers.remove(ev, s)
		select {
		case <-s.wake:
		default:
		}
	}()
	if w.over(ev) {
		return true
	}
	e.Wake()

	var stuck <-chan time.Time
	if e.config.StuckAfter > 0 {
		stuck = time.After(e.config.StuckAfter)
	}
	for {
		select {
		case <-s.wake:
			return true
		case <-w.Cancel:
			return w.over(ev)
		case <-stuck:
			e.config.Stuck()
		}
	}
}

// PollOrYield is Poll for a caller that will ask again and again. With more ranks
// than cores, it lets a peer run if there was nothing to do.
func (e *Engine) PollOrYield() {
	if !e.Poll() && e.config.Crowded {
		e.yield(1)
	}
}

// Linger polls once, and then for that many more rounds.
func (e *Engine) Linger(rounds int) {
	for round := 1; round <= rounds+1; round++ {
		if !e.Poll() && e.config.Crowded && round%8 == 0 {
			e.yield(1)
		}
	}
}
