package progress

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how many fruitless polls a waiter makes before it starts to
// yield, and how many more before it sleeps. Polls are counted, not timed, so
// that spinning reads no clock.
type patience struct {
	spins, yields int
	// hurried is how many of the next waits will not spin.
	hurried atomic.Int32
	// keepCoreUntil is the Clock reading before which a waiter does not yield.
	keepCoreUntil atomic.Int64
}

func (p *patience) configure(c Config) {
	switch {
	case c.Crowded && c.Goroutines:
		p.spins, p.yields = 0, 64
	case c.Crowded:
		p.spins, p.yields = 0, 1024
	default:
		// A few milliseconds in all, against which a wake-up costs little.
		p.spins, p.yields = 2048, 4096
	}
}

// nextSpins returns how long the next wait spins.
func (p *patience) nextSpins() int {
	if p.hurried.Load() > 0 {
		p.hurried.Add(-1)
		return 0
	}
	return p.spins
}

// noteEnd is told how a wait went. One that a whole spin did not end, but the
// first yield did, was probably for a peer on this very core, as happens when
// other programs take the rest. Spinning then only keeps that peer waiting.
func (p *patience) noteEnd(spins, yields int) {
	const hurriedWaits = 256
	if yields == 1 && spins > 0 && !p.keepsCore(Clock()) {
		p.hurried.Store(hurriedWaits)
	}
}

func (p *patience) keepsCore(now time.Duration) bool { return int64(now) < p.keepCoreUntil.Load() }

// offerCore yields, unless that has lately cost a whole time slice: a waiting peer
// would have given the core back sooner, so another program has taken it. The
// waiter then runs out of patience early, and sleeps.
func (p *patience) offerCore() {
	const slice, keepFor = time.Millisecond, 100 * time.Millisecond
	start := Clock()
	if p.keepsCore(start) {
		return
	}
	yieldThread()
	if end := Clock(); end-start > slice {
		p.keepCoreUntil.Store(int64(end + keepFor))
		p.hurried.Store(0)
	}
}

// yield offers the core to whoever is likeliest to need it. Gosched wakes an
// idle thread, at the peers' expense, so it is rare unless goroutines are known
// to be involved.
func (e *Engine) yield(round int) {
	switch {
	case e.config.Goroutines || round%64 == 0 || e.sleepers.count.Load() > 0:
		runtime.Gosched()
	case e.config.Crowded:
		yieldThread()
	default:
		e.patience.offerCore()
	}
}
