package progress

import (
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The event completes after the waiter's last poll, and before it is listed.
func TestCompletionJustBeforeSleepIsSeen(t *testing.T) {
	for _, count := range []int{0, 2, longList} {
		withEngine(t, Config{}, func(t *testing.T, e *Engine, _ *transport) {
			events := make([]Event, max(count, 1))
			w, single := listWait(e, events, true, new(int)), (*Event)(nil)
			if count == 0 {
				w, single = new(Wait), &events[0]
			}
			cancel := make(chan struct{})
			defer close(cancel)
			w.Cancel, w.Sleeping = cancel, func() { e.CompleteOutside(&events[0]) }
			if returned := start(func() { e.AwaitWith(single, w) }); !returned() {
				t.Errorf("with a list of %d, the waiter sleeps on", count)
			}
		})
	}
}

func TestEveryWaiterOfAnEventIsWoken(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		var ev Event
		var waiters []func() bool
		cancels := make([]chan struct{}, 5)
		for i := range cancels {
			cancels[i] = make(chan struct{})
			waiters = append(waiters, start(func() {
				if over := e.AwaitWith(&ev, &Wait{Cancel: cancels[i]}); over != (i%2 == 1) {
					t.Errorf("waiter %d returned %v", i, over)
				}
			}))
		}
		channel := e.Notify(&ev)
		for _, i := range []int{2, 0, 4} { // the middle and both ends of the event's list
			if close(cancels[i]); !waiters[i]() {
				t.Errorf("waiter %d was not cancelled", i)
			}
		}
		if p.deliver(&ev); !waiters[1]() || !waiters[3]() || !cancelled(channel) || !cancelled(e.Notify(&ev)) {
			t.Error("a waiter sleeps on")
		}
		checkNothingIsListed(t, e)
	})
}

func checkNothingIsListed(t *testing.T, e *Engine) {
	t.Helper()
	s := &e.sleepers
	left := []int{len(s.byEvent), len(s.channels), len(s.blocked), int(s.count.Load()), int(s.onAny.Load()), int(e.pollers.Load())}
	if slices.Max(left) != 0 || slices.Min(left) != 0 {
		t.Errorf("after the last wait, the lists and counts are %v", left)
	}
}

func TestCostOfACompletionDoesNotGrowWithTheWaiters(t *testing.T) {
	const waiters = 300
	for _, tc := range []struct {
		count  int
		forAny bool
	}{{2, false}, {2, true}, {longList, true}} {
		withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
			lists, checks := make([][]Event, waiters), make([]int, waiters)
			returned := make([]func() bool, waiters)
			for i := range lists {
				lists[i] = make([]Event, tc.count)
				returned[i] = start(func() { e.AwaitWith(nil, listWait(e, lists[i], tc.forAny, &checks[i])) })
			}
			clear(checks)
			for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(waiters) {
				if !tc.forAny {
					if p.deliver(&lists[i][0]); returned[i]() {
						t.Fatalf("%+v: waiter %d returned early", tc, i)
					}
				}
				if p.deliver(&lists[i][1]); !returned[i]() {
					t.Fatalf("%+v: waiter %d sleeps on", tc, i)
				}
			}
			if most := slices.Max(checks); most > 8 {
				t.Errorf("%+v: one waiter checked its list %d times", tc, most)
			}
			// Each sleep and completion is followed by the background goroutine's spin.
			if got, limit := polls(e), uint64(4*e.budget.yields+waiters*4*backgroundSpins); got > limit {
				t.Errorf("%+v: there were %d polls, want at most %d", tc, got, limit)
			}
			checkNothingIsListed(t, e)
		})
	}
}

func TestCompletedIsToldOfEachMember(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		events := make([]Event, 3)
		events[1].Set()
		var told []int
		w := listWait(e, events, false, new(int))
		w.Completed = func(i int) { told = append(told, i) }
		returned := start(func() { e.AwaitWith(nil, w) })
		p.deliver(&events[2])
		synctest.Wait()
		if p.deliver(&events[0]); !returned() || !slices.Equal(told, []int{1, 2, 0}) {
			t.Errorf("it was told of %v, want 1, 2, 0", told)
		}
	})
}

// Another goroutine takes the completion that woke the waiter, and later starts the
// operation again.
func TestWaitForAnySeesAMemberStartedAgain(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		events := make([]Event, 2)
		var taken atomic.Bool
		w := listWait(e, events, true, new(int))
		w.Ready = func() bool { return events[0].Done() || events[1].Done() && !taken.Load() }
		returned := start(func() { e.AwaitWith(nil, w) })
		taken.Store(true)
		if p.deliver(&events[1]); returned() {
			t.Fatal("the waiter returned early")
		}
		events[1].Reset()
		taken.Store(false)
		if p.deliver(&events[1]); !returned() {
			t.Error("the waiter sleeps on")
			e.CompleteOutside(&events[0])
		}
	})
}

func TestWaitSpansEngines(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, _ *transport) {
		other := Start(Config{})
		defer other.Stop()
		events := make([]Event, 2)
		w := listWait(e, events, true, new(int))
		w.Mixed, w.Event = true, func(i int) (*Engine, *Event) { return []*Engine{e, other}[i], &events[i] }
		returned := start(func() { e.AwaitWith(nil, w) })
		if other.Go(func() { other.Complete(&events[1]) }); !returned() {
			t.Fatal("the waiter sleeps on")
		}
		checkNothingIsListed(t, e)
		checkNothingIsListed(t, other)
	})
}

func TestPollBatchGathersAStreamAndNoMore(t *testing.T) {
	// The sender pauses for less than the batch allows after so many completions.
	const count, burst, pause = 1000, 100, 10 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		e, sent := newEngine(Config{}), 0
		var resume time.Duration
		e.Add(&Source{Poll: func() bool {
			time.Sleep(time.Microsecond)
			if sent == count/2 || sent > 0 && Clock() < resume {
				return false
			}
			for range burst {
				e.Complete(new(Event))
			}
			sent, resume = sent+burst, Clock()+pause
			return true
		}})
		if e.PollBatch(count); sent != count/2 || Clock()-resume > 4*pause {
			t.Errorf("it gathered %d of %d, and went on for %v", sent, count/2, Clock()-resume+pause)
		}
	})
}

func TestWaitThatEndsWhilePollingAllocatesNothing(t *testing.T) {
	e, events := newEngine(Config{}), make([]Event, 2)
	e.Add(&Source{Poll: func() bool {
		e.Complete(&events[0])
		return true
	}})
	if allocations := testing.AllocsPerRun(100, func() {
		events[0].Reset()
		e.Await(&events[0])
		events[0].Reset()
		e.AwaitWith(nil, &Wait{Ready: events[0].Done, Count: 2, Event: func(i int) (*Engine, *Event) { return e, &events[i] }})
	}); allocations != 0 {
		t.Errorf("two waits made %v allocations", allocations)
	}
}

func TestStuckIsCalledOnceForWaitersThatSleepTogether(t *testing.T) {
	var calls atomic.Int32
	withEngine(t, Config{Stuck: func() { calls.Add(1) }, StuckAfter: time.Minute}, func(t *testing.T, e *Engine, _ *transport) {
		var ev Event
		for round := range int32(2) {
			for range 10 {
				start(func() { e.Await(&ev) })
			}
			if time.Sleep(time.Hour); calls.Load() != round+1 {
				t.Errorf("after round %d there were %d calls", round, calls.Load())
			}
		}
		e.CompleteOutside(&ev)
	})
}

func TestBlockedGivesEachWaitersSiteAndEvents(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		events := make([]Event, 3)
		events[0].Set()
		locate := func() Site { return Site{Position: string(debug.Stack())} }
		returned := start(func() { e.AwaitWith(nil, listWait(e, events, false, new(int))) })
		for range 2 {
			blocked := e.Blocked(locate)
			if len(blocked) != 1 || !slices.Equal(blocked[0].Events, []*Event{&events[1], &events[2]}) {
				t.Fatalf("got %+v", blocked)
			}
			if !strings.Contains(blocked[0].Position, "AwaitWith") {
				t.Error("the waiter was located on another goroutine")
			}
		}
		p.deliver(&events[1])
		if p.deliver(&events[2]); !returned() || len(e.Blocked(locate)) != 0 {
			t.Error("the waiter is still blocked")
		}
	})
}

func TestALongWaitForAllWatchesItsListOnlyAfterManyWakeUps(t *testing.T) {
	const count, wakeUps = 100 * watchesPerWakeUp, 100
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		events, checks, watched := make([]Event, count), 0, 0
		w := listWait(e, events, false, &checks)
		member := w.Event
		w.Event = func(i int) (*Engine, *Event) { watched++; return member(i) }
		returned := start(func() { e.AwaitWith(nil, w) })
		for i := range 10 * wakeUps {
			if p.deliver(new(Event)); returned() || i == wakeUps/2 && watched != 0 {
				t.Fatalf("after %d other completions, the wait has ended or has watched %d events", i, watched)
			}
		}
		if watched != count || checks > 8*wakeUps {
			t.Errorf("the waiter watched %d events and checked %d times, want %d and at most %d", watched, checks, count, 8*wakeUps)
		}
		for i := range events {
			p.deliver(&events[i])
		}
		if !returned() {
			t.Error("the waiter sleeps on")
		}
	})
}
