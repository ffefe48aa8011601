package progress

import "time"

// While the application keeps calling, the background goroutine only looks in
// once a tick, so that starting an operation need not wake it. The tick grows
// for as long as it finds a caller inside the engine.
const (
	shortestTick = time.Millisecond
	longestTick  = 8 * time.Millisecond
)

// backgroundSpins is how many fruitless polls follow useful work before the
// background goroutine sleeps. It is small, since the application may want the core.
const backgroundSpins = 128

func (e *Engine) background() {
	defer close(e.stopped)
	defer e.alarm.close()
	timer := time.NewTimer(shortestTick)
	defer timer.Stop()
	watch := e.alarm.watch

	for tick, spins := shortestTick, 0; !e.stopping.Load(); {
		e.RunOutside()
		if !e.locked.CompareAndSwap(false, true) {
			e.alarm.nap(timer, tick)
			tick = min(2*tick, longestTick)
			continue
		}
		e.disarm()
		worked, attended := e.poll(), e.attended
		e.attended = false
		needed := e.sleepers.count.Load() > 0
		switch {
		case attended && (!needed || e.sleepers.handovers.Load() <= 0):
			e.unlock()
			tick = max(tick/2, shortestTick)
			if needed {
				tick = shortestTick
			}
			e.alarm.nap(timer, tick)
		case worked || attended:
			spins = backgroundSpins
			e.unlock()
		case spins > 0 && !e.config.Crowded:
			spins--
			e.unlock()
		default:
			e.arm(watch)
			// What arrived before the sources were armed rings no bell.
			if e.poll() {
				e.disarm()
				e.unlock()
				continue
			}
			e.sleepers.handovers.Store(handoverLimit)
			e.unlock()
			e.alarm.sleep()
			tick = shortestTick
		}
	}
}

func (e *Engine) arm(watch func(fd int, writable bool)) {
	e.alarm.fds = e.alarm.fds[:0]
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
