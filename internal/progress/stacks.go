package progress

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Site is where the application called MPI.
type Site struct {
	// Call is the function that it called, and Position the file and line of the call.
	Call, Position string
}

// Blocked is a goroutine that waits in the engine.
type Blocked struct {
	Site
	// Events are those that it waits for, or none if it is in Spin.
	Events []*Event
	// Polling means that it does not wait, but has just called PollOrYield.
	Polling bool
}

// stackRequests lets a hang report ask the waiters where they are. Until then they
// record nothing.
type stackRequests struct {
	oneAtATime sync.Mutex
	current    atomic.Pointer[stackRequest]
}

type stackRequest struct {
	locate func() Site

	mu      sync.Mutex
	answers map[*Blocked]struct{}
	poller  *Blocked // the latest caller of PollOrYield
}

// Blocked has every waiter call locate on its own goroutine, and returns those that
// answer in time, in no order. Their waits go on. Call it outside the engine.
func (e *Engine) Blocked(locate func() Site) []*Blocked {
	// Goroutines that spin or call PollOrYield are counted nowhere, so an engine with
	// no known waiter gives them time to answer.
	const interval, timeForUncounted, timeout = time.Millisecond, 50 * time.Millisecond, time.Second
	e.stacks.oneAtATime.Lock()
	defer e.stacks.oneAtATime.Unlock()
	request := &stackRequest{locate: locate, answers: map[*Blocked]struct{}{}}
	e.stacks.current.Store(request)
	defer e.stacks.current.Store(nil)
	// No waiter spins while there is a sleeper.
	e.sleepers.count.Add(1)
	defer e.sleepers.count.Add(-1)

	e.sleepers.signalAll()
	for start := time.Now(); ; {
		time.Sleep(interval)
		waiters, waited := e.sleepers.blockedCount()+int(e.pollers.Load()), time.Since(start)
		if request.count() >= max(waiters, 1) || waiters == 0 && waited >= timeForUncounted || waited >= timeout {
			return request.collect()
		}
	}
}

func (r *stackRequest) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.answers)
}

func (r *stackRequest) collect() []*Blocked {
	r.mu.Lock()
	defer r.mu.Unlock()
	answers := slices.Collect(maps.Keys(r.answers))
	if r.poller != nil {
		answers = append(answers, r.poller)
	}
	return answers
}

func (s *sleepers) signalAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for who := range s.blocked {
		who.signal()
	}
}

func (s *sleepers) blockedCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.blocked)
}

func (e *Engine) answerStackRequest(ev *Event, w *Wait, t *waiter) {
	if request := e.stacks.current.Load(); request != nil && request != t.answered {
		request.answer(ev, w, t)
	}
}

func (r *stackRequest) answer(ev *Event, w *Wait, t *waiter) {
	answer := &Blocked{Site: r.locate()}
	if ev != nil {
		answer.Events = []*Event{ev}
	}
	for i := range w.Count {
		if _, member := w.Event(i); member != nil && !member.Done() {
			answer.Events = append(answer.Events, member)
		}
	}
	t.answered, t.answer = r, answer
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers[answer] = struct{}{}
}

func (r *stackRequest) notePoller() {
	answer := &Blocked{Site: r.locate(), Polling: true}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.poller = answer
}

// withdrawAnswer keeps a wait that has ended out of the report.
func (t *waiter) withdrawAnswer() {
	t.answered.mu.Lock()
	defer t.answered.mu.Unlock()
	delete(t.answered.answers, t.answer)
}
