package progress

import "sync/atomic"

// Spin drives progress until word is at least want, and reports false if the
// budget of polls runs out first. It never sleeps, since nobody would wake it.
func (e *Engine) Spin(word *atomic.Uint64, want uint64) bool {
	if watch := e.config.Waiting; watch != nil {
		watch.start()
		defer watch.stop()
	}
	// Most waits end before the first poll, which would only delay noticing that.
	const loadsPerPoll = 512
	fullSpin := e.budget.nextSpins()
	if asleep := int(e.sleepers.count.Load()); asleep > 0 {
		fullSpin /= 1 + asleep
	}
	for range fullSpin / 32 {
		for range loadsPerPoll {
			if word.Load() >= want {
				return true
			}
		}
		e.Poll()
	}
	var t waiter
	defer e.release(&t)
	for round := 1; word.Load() < want; round++ {
		if round > e.maxYields() || !e.startPolling(&t) {
			return false
		}
		e.answerStackRequest(nil, &Wait{}, &t)
		if !e.Poll() {
			e.yield(round)
		}
		if word.Load() >= want {
			e.budget.noteEnd(fullSpin, round)
		}
	}
	return true
}

// PollOrYield is Poll for a caller that will ask again and again. With more ranks
// than cores, it lets a peer run if there was nothing to do.
func (e *Engine) PollOrYield() {
	if !e.Poll() && e.config.Crowded {
		e.yield(1)
	}
}

// PollBatch polls once, and then for as long as events keep completing, up to that
// many more rounds. It is for a caller that pays much to look at its events.
func (e *Engine) PollBatch(rounds int) {
	// Each completion pays for this many idle polls, which keeps their cost in
	// proportion to the work.
	const idlePerCompletion = 8
	for round, credit := 1, idlePerCompletion; round <= rounds+1 && credit > 0; round++ {
		worked := false
		if e.TryEnter() {
			before := e.completions
			worked = e.PollInside()
			credit += idlePerCompletion * int(e.completions-before)
			e.Leave()
			e.RunOutside()
		}
		if !worked {
			if credit--; e.config.Crowded && credit%idlePerCompletion == 1 {
				e.yield(1)
			}
		}
	}
}
