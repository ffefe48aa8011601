package progress

import (
	"runtime"
	"sync/atomic"
)

// pollBudget is how many idle polls a waiter makes before it starts to yield,
// and how many more before it sleeps. Polls are counted, not timed, so that
// waiting reads no clock.
type pollBudget struct {
	spins, yields int
	// skipSpins is how many of the next waits will not spin.
	skipSpins atomic.Int32
}

func (b *pollBudget) configure(c Config) {
	switch {
	case c.Crowded && c.Goroutines:
		b.spins, b.yields = 0, 64
	case c.Crowded:
		b.spins, b.yields = 0, 1024
	default:
		// A few milliseconds in all, against which a wake-up costs little.
		b.spins, b.yields = 2048, 4096
	}
}

// nextSpins returns how long the next wait spins.
func (b *pollBudget) nextSpins() int {
	if b.skipSpins.Load() > 0 {
		b.skipSpins.Add(-1)
		return 0
	}
	return b.spins
}

// adjust is told how a wait went. One that a whole spin did not end, but the
// first yield did, was probably for a peer on the same core, as happens when
// other programs take the rest. Spinning then only keeps that peer waiting.
// A rank that is bound to one core, and spins, has no peer there.
func (b *pollBudget) adjust(spins, yields int) {
	const waitsWithoutSpin = 256
	if yields == 1 && spins > 0 && runtime.NumCPU() > 1 {
		b.skipSpins.Store(waitsWithoutSpin)
	}
}

// backgroundBudget is how many idle polls follow useful work before the background
// goroutine sleeps. They are few, since the application may want the core. On a busy
// machine the peer rarely answers in time, so after a few misses most spins are skipped.
type backgroundBudget struct {
	left   int
	misses int // spins in a row that ran out or were skipped
}

const (
	backgroundSpins = 128
	// After maxMisses, one spin in retryEvery is made.
	maxMisses, retryEvery = 4, 16
)

// restart is called after useful work.
func (b *backgroundBudget) restart() {
	if b.left > 0 && b.left < backgroundSpins {
		b.misses = 0
	}
	if b.left = backgroundSpins; b.misses >= maxMisses && b.misses%retryEvery != 0 {
		b.left = 0
		b.misses++
	}
}

// take reports whether another idle poll is allowed.
func (b *backgroundBudget) take() bool {
	if b.left == 0 {
		return false
	}
	if b.left--; b.left == 0 {
		b.misses++
	}
	return true
}

// maxYields is how often a waiter may yield before it sleeps. It halves with each
// waiter that goes to sleep, until one is woken, so that a burst of waiters costs
// about as much polling as two.
func (e *Engine) maxYields() int { return e.budget.yields >> e.sleepers.sleptSinceWake.Load() }

// maxPollers is how many waiters may yield and poll by turns. Any other polls once
// and sleeps.
const maxPollers = 4

// startPolling makes the waiter one of the pollers, unless there are enough.
func (e *Engine) startPolling(t *waiter) bool {
	if !t.polling {
		if t.polling = e.pollers.Add(1) <= maxPollers; !t.polling {
			e.pollers.Add(-1)
		}
	}
	return t.polling
}

func (e *Engine) stopPolling(t *waiter) {
	if t.polling {
		t.polling = false
		e.pollers.Add(-1)
	}
}

// yield offers the core to whoever is likeliest to need it. Gosched wakes an idle
// thread, which takes a core from the peers, so it is used rarely unless other
// goroutines are known to be waiting.
func (e *Engine) yield(round int) {
	switch {
	case e.config.Goroutines || round%64 == 0:
		runtime.Gosched()
	case e.hasOtherWaiters():
		runtime.Gosched()
		if round%8 == 0 {
			yieldThread()
		}
	default:
		yieldThread()
	}
}

// hasOtherWaiters is for a waiter that polls.
func (e *Engine) hasOtherWaiters() bool { return e.sleepers.count.Load() > 0 || e.pollers.Load() > 1 }

const leavesPerYield = 1024

// yieldToGC is for a rank bound to one core, where the garbage collector's worker runs
// only if the rank yields. Marking would otherwise last much longer, with every pointer write
// slowed: by a quarter in all, in mpibench's stream of 8-byte messages.
func yieldToGC() {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	}
}
