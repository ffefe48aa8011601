package progress

import (
	"runtime"
	"sync/atomic"
)

// patience is how many fruitless polls a waiter makes before it starts to
// yield, and how many more before it sleeps. Polls are counted, not timed, so
// that waiting reads no clock.
type patience struct {
	spins, yields int
	// hurried is how many of the next waits will not spin.
	hurried atomic.Int32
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
// A rank that is bound to one core, and spins, has no peer there.
func (p *patience) noteEnd(spins, yields int) {
	const hurriedWaits = 256
	if yields == 1 && spins > 0 && runtime.NumCPU() > 1 {
		p.hurried.Store(hurriedWaits)
	}
}

// yield offers the core to whoever is likeliest to need it. Gosched wakes an
// idle thread, at the peers' expense, so it is rare unless goroutines are known
// to be involved.
func (e *Engine) yield(round int) {
	if e.config.Goroutines || round%64 == 0 || e.sleepers.count.Load() > 0 {
		runtime.Gosched()
	} else {
		yieldThread()
	}
}

const visitsPerYield = 1024

// letCollectorRun is for a rank bound to one core, where the collector's worker runs
// only if the rank yields. Marking would otherwise drag on, with every pointer write
// slowed: by a quarter in all, in mpibench's stream of 8-byte messages.
func letCollectorRun() {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	}
}
