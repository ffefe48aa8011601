package progress

import (
	"sync/atomic"
	"time"
)

// Spin drives progress until word is at least want, and reports false if the
// budget of polls runs out first. It never sleeps, since nobody would wake it.
func (e *Engine) Spin(word *atomic.Uint64, want uint64) bool { return e.SpinUnless(word, want, nil) }

// SpinUnless is a Spin that gives up early if shouldStop, which may be nil, returns true.
func (e *Engine) SpinUnless(word *atomic.Uint64, want uint64, shouldStop func() bool) bool {
	if watch := e.config.Waiting; watch != nil {
		watch.start()
		defer watch.stop()
	}
	// Most waits end before the first poll, which would only delay noticing that.
	const loadsPerPoll = 1024
	fullSpin := e.budget.nextSpins()
	if asleep := int(e.sleepers.count.Load()); asleep > 0 {
		fullSpin /= 1 + asleep
	}
	for range (fullSpin + 32) / 64 {
		for range loadsPerPoll {
			if word.Load() >= want {
				return true
			}
		}
		e.Poll()
	}
	return e.yieldUntil(word, want, fullSpin, shouldStop)
}

// yieldUntil is the rest of Spin, apart so that a short wait pays nothing for it.
func (e *Engine) yieldUntil(word *atomic.Uint64, want uint64, fullSpin int, shouldStop func() bool) bool {
	var t waiter
	defer e.release(&t)
	for round := 1; word.Load() < want; round++ {
		if round > e.maxYields() || shouldStop != nil && shouldStop() || !e.startPolling(&t) {
			return false
		}
		e.answerStackRequest(nil, &Wait{}, &t)
		if !e.Poll() {
			e.yield(round)
		}
		if word.Load() >= want {
			e.budget.adjust(fullSpin, round)
		}
	}
	return true
}

// PollOrYield is Poll for a caller that will ask again and again. With more ranks
// than cores, it lets a peer run if there was nothing to do.
func (e *Engine) PollOrYield() {
	if request := e.stacks.current.Load(); request != nil {
		request.notePoller()
	}
	if !e.Poll() && e.config.Crowded {
		e.yield(1)
	}
}

// PollBatch is Poll for a caller that is about to pass over a list of count events.
// It goes on while events keep completing, for a time in proportion to count, so
// that the passes cost little beside the messages themselves.
func (e *Engine) PollBatch(count int) {
	if count < longList {
		e.Poll()
		return
	}
	// The pause that ends a batch starts at the time of one pass, about 2 ns for
	// each event. Each completion lengthens it, since a sender that has filled its
	// buffer needs a while to wake and go on.
	const pausePerEvent, pausePerCompletion, limitPerEvent = 2, time.Microsecond, 256
	start := Clock()
	pause, end := pausePerEvent*time.Duration(count), start+limitPerEvent*time.Duration(count)
	longestPause := 16 * pause
	for now, lastCompletion, idle := start, start, 0; count > 0 && now < end && now-lastCompletion <= pause; {
		completed := e.pollAndCount()
		if completed == 0 {
			if idle++; e.config.Crowded || idle%16 == 0 {
				e.yield(1)
			}
		}
		if now = Clock(); completed > 0 {
			count, lastCompletion = count-completed, now
			pause = min(pause+pausePerCompletion*time.Duration(completed), longestPause)
		}
	}
}

// pollAndCount is a Poll that returns how many events it completed.
func (e *Engine) pollAndCount() int {
	if !e.TryEnter() {
		return 0
	}
	before := e.completions
	e.PollInside()
	completed := int(e.completions - before)
	e.Leave()
	e.RunOutside()
	return completed
}
