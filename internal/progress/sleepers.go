package progress

import (
	"sync"
	"sync/atomic"
)

// sleeper is a goroutine, or a channel's readers, to be told of a completion.
type sleeper struct {
	wake   chan struct{}
	closes bool
	next   *sleeper
}

var sleeperPool = sync.Pool{New: func() any { return &sleeper{wake: make(chan struct{}, 1)} }}

// sleepers are those who wait without polling, and so rely on others to poll.
type sleepers struct {
	count     atomic.Int32
	onAny     atomic.Int32 // how many are listed under the nil event
	handovers atomic.Int32

	mu      sync.Mutex
	byEvent map[*Event]*sleeper // nil stands for any event
}

// handoverLimit is how many times in a row a caller that leaves the engine
// wakes the background goroutine to poll for the sleepers. A caller that keeps
// coming back polls for them itself, and should not pay a wake-up each time.
const handoverLimit = 8

func (s *sleepers) takeHandover() bool {
	return s.handovers.Load() > 0 && s.handovers.Add(-1) >= 0
}

// channel returns what an earlier Notify of ev did, if it is still pending.
func (s *sleepers) channel(ev *Event) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := s.byEvent[ev]; w != nil; w = w.next {
		if w.closes {
			return w.wake
		}
	}
	return nil
}

// add lists w under ev, unless ev is done.
func (s *sleepers) add(ev *Event, w *sleeper) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ev == nil {
		s.onAny.Add(1)
	} else if !atomic.CompareAndSwapUint32(&ev.state, pending, watched) && ev.Done() {
		return false
	}
	w.next, s.byEvent[ev] = s.byEvent[ev], w
	s.count.Add(1)
	s.handovers.Store(handoverLimit)
	return true
}

// remove takes w off ev's list, if a wake-up has not done so.
func (s *sleepers) remove(ev *Event, w *sleeper) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.byEvent[ev]
	for link := &first; *link != nil; link = &(*link).next {
		if *link == w {
			*link = w.next
			s.forget(ev)
			break
		}
	}
	if first == nil {
		delete(s.byEvent, ev)
	} else {
		s.byEvent[ev] = first
	}
}

func (s *sleepers) wake(ev *Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.byEvent[ev]
	delete(s.byEvent, ev)
	if ev != nil {
		atomic.StoreUint32(&ev.state, done)
	}
	for w != nil {
		next := w.next
		s.forget(ev)
		if w.closes {
			close(w.wake)
		} else {
			w.wake <- struct{}{}
		}
		w = next
	}
}

func (s *sleepers) forget(ev *Event) {
	s.count.Add(-1)
	if ev == nil {
		s.onAny.Add(-1)
	}
}
