package progress

import (
	"runtime"
	"time"
)

// While the application keeps calling, the background goroutine only polls
// once a tick, so that starting an operation need not wake it. The tick grows
// for as long as it finds a caller inside the engine.
const (
	shortestTick = time.Millisecond
	longestTick  = 8 * time.Millisecond
)

func (e *Engine) background() {
	defer close(e.stopped)
	defer e.waker.close()
	timer := time.NewTimer(shortestTick)
	defer timer.Stop()
	watch := e.waker.watch

	var spins backgroundBudget
	for tick := shortestTick; !e.stopping.Load(); {
		e.RunOutside()
		if !e.locked.CompareAndSwap(false, true) {
			e.waker.sleepFor(timer, tick)
			tick = min(2*tick, longestTick)
			continue
		}
		e.disarm()
		asleep := e.sleepers.count.Load()
		worked, callerPolled := e.poll(), e.callerPolled
		e.callerPolled = false
		needed := e.sleepers.count.Load() > 0
		switch {
		case callerPolled && (!needed || e.sleepers.handovers.Load() <= 0):
			e.unlock()
			tick = max(tick/2, shortestTick)
			if needed {
				tick = shortestTick
			}
			e.waker.sleepFor(timer, tick)
		case worked || callerPolled:
			spins.restart()
			e.unlock()
			if e.sleepers.count.Load() < asleep {
				runtime.Gosched() // to the waiter that was woken
			}
		case !e.config.Crowded && spins.take():
			e.unlock()
		default:
			e.arm(watch)
			// What arrived before the sources were armed causes no wake-up.
			if e.poll() {
				e.disarm()
				e.unlock()
				continue
			}
			e.sleepers.handovers.Store(handoverLimit)
			e.unlock()
			e.waker.sleep()
			tick = shortestTick
		}
	}
}

func (e *Engine) arm(watch func(fd int, writable bool)) {
	e.waker.fds = e.waker.fds[:0]
	e.armed = true
	for _, s := range e.sources {
		if s.Arm != nil {
			s.Arm(watch)
		}
	}
}

func (e *Engine) disarm() {
	if !e.armed {
		return
	}
	e.armed = false
	for _, s := range e.sources {
		if s.Disarm != nil {
			s.Disarm()
		}
	}
}
