package progress

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Blocked is a goroutine that waits in the engine.
type Blocked struct {
	// Stack is the goroutine's, as from runtime.Callers.
	Stack []uintptr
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
	mu      sync.Mutex
	answers map[*Blocked]struct{}
	poller  *Blocked // the latest caller of PollOrYield
}

// maxStackDepth is enough to get from the engine to the application.
const maxStackDepth = 64

// Stack returns the calling goroutine's stack.
func Stack() []uintptr {
	stack := make([]uintptr, maxStackDepth)
	return stack[:runtime.Callers(2, stack)]
}

// Blocked asks every waiter for its stack, and returns those that answer within
// half a second, in no order. Their waits go on. Call it outside the engine.
func (e *Engine) Blocked() []*Blocked {
	// Goroutines that spin or call PollOrYield are counted nowhere, so an engine with
	// no known waiter gives them time to answer.
	const interval, timeForUncounted, timeout = time.Millisecond, 50 * time.Millisecond, 500 * time.Millisecond
	e.stacks.oneAtATime.Lock()
	defer e.stacks.oneAtATime.Unlock()
	request := &stackRequest{answers: map[*Blocked]struct{}{}}
	e.stacks.current.Store(request)
	defer e.stacks.current.Store(nil)
	// No waiter spins while there is a sleeper.
	e.sleepers.count.Add(1)
	defer e.sleepers.count.Add(-1)

	e.sleepers.signalAll()
	for start := time.Now(); ; {
		time.Sleep(interval)
		waiters := e.sleepers.blockedCount() + int(e.pollers.Load())
		request.mu.Lock()
		answers := slices.Collect(maps.Keys(request.answers))
		if len(answers) == 0 && request.poller != nil {
			answers = append(answers, request.poller)
		}
		request.mu.Unlock()
		waited := time.Since(start)
		if len(answers) >= max(waiters, 1) || waiters == 0 && waited >= timeForUncounted || waited >= timeout {
			return answers
		}
	}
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
	answer := &Blocked{Stack: Stack()}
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
	answer := &Blocked{Stack: Stack(), Polling: true}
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
