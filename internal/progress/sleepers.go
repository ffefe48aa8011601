package progress

import (
	"sync"
	"sync/atomic"
)

// sleepers are the waiters that are blocked while another goroutine polls. They are
// indexed by event, so that a completion touches only those that wait for it.
type sleepers struct {
	count          atomic.Int32  // goroutines asleep, and channels of Notify
	onAny          atomic.Int32  // watches of the nil event
	sleptSinceWake atomic.Uint32 // how many have gone to sleep since one was last woken
	handovers      atomic.Int32

	mu       sync.Mutex
	byEvent  map[*Event]*watch // nil stands for any event
	channels map[*Event]chan struct{}
	blocked  map[*sleeper]struct{}

	pool *sync.Pool // of *sleeper
}

func (s *sleepers) init() {
	s.byEvent, s.channels, s.blocked = map[*Event]*watch{}, map[*Event]chan struct{}{}, map[*sleeper]struct{}{}
	s.pool = &sync.Pool{New: func() any { return &sleeper{wake: make(chan struct{}, 1)} }}
}

// handoverLimit is how many times in a row a caller that leaves the engine
// wakes the background goroutine to poll for the sleepers. A caller that keeps
// coming back polls for them itself, so a wake-up each time would be wasted.
const handoverLimit = 8

func (s *sleepers) takeHandover() bool {
	return s.handovers.Load() > 0 && s.handovers.Add(-1) >= 0
}

// watch is one sleeper's entry in one event's list.
type watch struct {
	sleeper *sleeper
	index   int // in the sleeper's Wait
	table   *sleepers

	// Guarded by table.mu.
	listed     bool
	event      *Event
	prev, next *watch
}

// add lists w under ev, unless ev is done.
func (s *sleepers) add(ev *Event, w *watch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ev == nil {
		s.onAny.Add(1)
	} else if !ev.markWatched() {
		return false
	}
	w.table, w.listed, w.event, w.next = s, true, ev, s.byEvent[ev]
	if w.next != nil {
		w.next.prev = w
	}
	s.byEvent[ev] = w
	return true
}

// remove takes w off its event's list, if the completion has not done so.
func (s *sleepers) remove(w *watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !w.listed {
		return
	}
	if w.next != nil {
		w.next.prev = w.prev
	}
	switch {
	case w.prev != nil:
		w.prev.next = w.next
	case w.next != nil:
		s.byEvent[w.event] = w.next
	default:
		delete(s.byEvent, w.event)
	}
	if w.event == nil {
		s.onAny.Add(-1)
	}
}

// channel returns the channel that ev's completion closes, and whether it is new.
func (s *sleepers) channel(ev *Event) (c chan struct{}, added bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c = s.channels[ev]; c != nil {
		return c, false
	}
	c = make(chan struct{})
	if !ev.markWatched() {
		close(c)
		return c, false
	}
	s.channels[ev] = c
	s.count.Add(1)
	s.handovers.Store(handoverLimit)
	return c, true
}

// complete marks ev as done and wakes those listed under it.
func (s *sleepers) complete(ev *Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ev != nil {
		atomic.StoreUint32(&ev.state, done)
	}
	if c := s.channels[ev]; c != nil {
		delete(s.channels, ev)
		s.noteWoken()
		close(c)
	}
	for w := s.byEvent[ev]; w != nil; w = w.next {
		if w.listed = false; ev == nil {
			s.onAny.Add(-1)
		}
		w.sleeper.notify(w.index)
	}
	delete(s.byEvent, ev)
}

func (s *sleepers) noteWoken() {
	s.count.Add(-1)
	s.sleptSinceWake.Store(0)
	s.handovers.Store(handoverLimit)
}

// block counts who as asleep, until it is notified or calls unblock.
func (s *sleepers) block(who *sleeper) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocked[who] = struct{}{}
	s.count.Add(1)
	s.sleptSinceWake.Add(1)
	s.handovers.Store(handoverLimit)
	who.countedIn.Store(s)
}

func (s *sleepers) unblock(who *sleeper) {
	who.uncount()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.blocked, who)
}

// sleeper is the part of a waiter that other goroutines reach. It lasts from the
// wait's first sleep to its end.
type sleeper struct {
	wake      chan struct{} // holds one signal
	countedIn atomic.Pointer[sleepers]

	watches []watch // never reallocated while any is listed
	pending int     // how many of them have not been seen to complete
	taken   []int   // swapped with completed, so that neither is allocated again

	mu        sync.Mutex
	completed []int // the indices of watches that have completed since takeCompleted
}

func (s *sleeper) notify(index int) {
	s.mu.Lock()
	s.completed = append(s.completed, index)
	s.mu.Unlock()
	s.uncount()
	s.signal()
}

func (s *sleeper) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *sleeper) uncount() {
	if table := s.countedIn.Swap(nil); table != nil {
		table.noteWoken()
	}
}

func (s *sleeper) hasCompleted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.completed) > 0
}

// takeCompleted passes each newly completed index to f, which may be nil.
func (s *sleeper) takeCompleted(f func(index int)) {
	s.mu.Lock()
	s.taken, s.completed = s.completed, s.taken[:0]
	s.mu.Unlock()
	s.pending -= len(s.taken)
	for _, index := range s.taken {
		if f != nil && index != anyIndex {
			f(index)
		}
	}
}

// anyIndex is the index of a watch that is not for a member of a Wait's list.
const anyIndex = -1

// watch has the completion of ev, or of any event of e if that is nil, wake s. It
// reports false if ev is done. There must be room in s.watches.
func (s *sleeper) watch(e *Engine, ev *Event, index int) bool {
	n := len(s.watches)
	s.watches = s.watches[:n+1]
	s.watches[n] = watch{sleeper: s, index: index}
	if !e.sleepers.add(ev, &s.watches[n]) {
		s.watches = s.watches[:n]
		return false
	}
	s.pending++
	return true
}

// reset removes every watch, and makes room for count new ones.
func (s *sleeper) reset(count int) {
	for i := range s.watches {
		s.watches[i].table.remove(&s.watches[i])
	}
	clear(s.watches)
	if cap(s.watches) < count {
		s.watches = make([]watch, 0, count)
	}
	s.watches, s.pending, s.completed = s.watches[:0], 0, s.completed[:0]
	select {
	case <-s.wake:
	default:
	}
}
