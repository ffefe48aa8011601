package progress

import (
	"sync"
	"time"
)

// longList is the length from which a list is not watched event by event until
// the waiter has been woken once by another event. The next completion of any event is
// usually one of its own, and watching them all costs far more than a check.
const longList = 64

// watchesPerWakeUp is about how many events can be watched for the cost of one wake-up.
// A wait for all, whose check is cheap, accepts wake-ups until they have cost as much as
// watching its list would.
const watchesPerWakeUp = 16

// sleepsOnAnyEvent reports whether the next sleep is better ended by every completion.
func (w *Wait) sleepsOnAnyEvent(earlierSleeps int) bool {
	return !w.Mixed && w.Count >= longList && (earlierSleeps == 0 || !w.Any && earlierSleeps < w.Count/watchesPerWakeUp)
}

// sleep blocks until an event of w completes or w is cancelled, and reports
// whether w is over.
func (e *Engine) sleep(ev *Event, w *Wait, t *waiter) (over bool) {
	if w.Sleeping != nil {
		w.Sleeping()
	}
	if t.sleeper == nil {
		t.sleeper = e.sleepers.pool.Get().(*sleeper)
	}
	s := t.sleeper
	s.takeCompleted(w.Completed)
	switch {
	case s.pending > 0 && !w.Any:
	case ev != nil:
		s.reset(1)
		s.watch(e, ev, anyIndex)
	case w.sleepsOnAnyEvent(t.sleeps), w.Count == 0:
		s.reset(1)
		s.watch(e, nil, anyIndex)
	default:
		// If a member has woken a wait for any and not ended it, another goroutine
		// shares the list, and may start that member again.
		shared := w.Any && len(s.watches) > 1
		e.watchList(w, s)
		if shared {
			s.watch(e, nil, anyIndex)
		}
	}
	t.sleeps++
	// What completed before it was watched has caused no wake-up.
	if w.over(ev) {
		return true
	}
	if s.pending > 0 {
		e.block(ev, w, t)
		s.takeCompleted(w.Completed)
	}
	return w.over(ev)
}

func (e *Engine) watchList(w *Wait, s *sleeper) {
	s.reset(w.Count + 1)
	for i := range w.Count {
		switch owner, member := w.Event(i); {
		case member == nil:
		case member.Done() || !s.watch(owner, member, i):
			if w.Completed != nil {
				w.Completed(i)
			}
		case owner != e:
			owner.Wake()
		}
	}
}

// block waits for the completion of a watched event, or for w.Cancel.
func (e *Engine) block(ev *Event, w *Wait, t *waiter) {
	var reporting *sync.WaitGroup
	var stuck <-chan time.Time
	reports := e.stuckReports.Load()
	if e.config.StuckAfter > 0 {
		stuck = time.After(e.config.StuckAfter)
	}
	s := t.sleeper
	e.sleepers.block(s)
	e.stopPolling(t)
	e.Wake()
	for !s.hasCompleted() && !cancelled(w.Cancel) {
		e.answerStackRequest(ev, w, t)
		select {
		case <-s.wake:
		case <-w.Cancel:
		case <-stuck:
			// A report that was made during this sleep has covered it.
			if e.stuckReports.CompareAndSwap(reports, reports+1) {
				reporting = new(sync.WaitGroup)
				reporting.Go(e.config.Stuck)
			}
		}
	}
	e.sleepers.unblock(s)
	if reporting != nil {
		reporting.Wait()
	}
}
