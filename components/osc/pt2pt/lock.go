package pt2pt

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A target answers requests for its lock strictly in their order of arrival, so none starves,
// and an origin knows which of its requests an answer is for.

// lockRequests is the part of a link that asks for the lock.
type lockRequests struct {
	// requests have no answer. The first asked of them have been sent.
	requests queue[*lockRequest]
	asked    int
	// releases are still to be sent, and say whether each is exclusive.
	releases []bool
}

type lockRequest struct {
	exclusive bool
	err       error
	answered  atomic.Bool
}

var idleRequests = sync.Pool{New: func() any { return new(lockRequest) }}

func (l *link) lock(exclusive bool) error {
	r := idleRequests.Get().(*lockRequest)
	defer idleRequests.Put(r)
	r.exclusive = exclusive
	r.answered.Store(false)
	l.mu.Lock()
	*l.requests.push() = r
	l.unlockAndAdvance()
	l.window.Await(r.answered.Load)
	return r.err
}

func (l *link) unlock(exclusive bool) {
	l.mu.Lock()
	l.releases = append(l.releases, exclusive)
	l.unlockAndAdvance()
}

func (l *link) sendLockRequests() {
	for _, exclusive := range l.releases {
		l.window.send(l.target, unlockMessage, flag(exclusive), l.newBuffer())
	}
	for l.releases = l.releases[:0]; l.asked < l.requests.length; l.asked++ {
		l.window.send(l.target, lockMessage, flag((*l.requests.at(l.asked)).exclusive), l.newBuffer())
	}
}

func (l *link) answer(err error) {
	r := l.requests.pop()
	r.err, l.asked = err, max(l.asked-1, 0)
	r.answered.Store(true)
}

func (l *link) onLockAnswer(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked > 0 {
		l.answer(err)
		l.window.Notify()
	}
}

func (l *link) failLockRequests(err error) {
	for l.releases = nil; l.requests.length > 0; {
		l.answer(err)
	}
}

// lockQueue is a target's lock.
type lockQueue struct {
	holders   map[int]int // how often each origin holds it
	exclusive bool
	waiting   queue[waiter]
}

type waiter struct {
	origin    int
	exclusive bool
}

func (w *window) onLock(origin int, exclusive bool) {
	if w.lock.holders == nil {
		w.lock.holders = map[int]int{}
	}
	*w.lock.waiting.push() = waiter{origin, exclusive}
	w.grantLocks()
}

func (w *window) onUnlock(origin int, exclusive bool) {
	q := &w.lock
	if q.holders[origin] == 0 || exclusive != q.exclusive {
		return
	}
	if q.holders[origin]--; q.holders[origin] == 0 {
		delete(q.holders, origin)
	}
	w.grantLocks()
}

func (w *window) grantLocks() {
	for q := &w.lock; q.waiting.length > 0; q.waiting.pop() {
		switch next := *q.waiting.at(0); {
		case w.Err(w.Rank()) != nil:
			w.refuse(next.origin, w.Err(w.Rank()))
		case w.Err(next.origin) != nil:
		case len(q.holders) == 0 || !q.exclusive && !next.exclusive:
			q.holders[next.origin]++
			q.exclusive = next.exclusive
			w.send(next.origin, grantMessage, 0, w.component.newBuffer())
		default:
			dead := w.deadHolder()
			if dead < 0 {
				return
			}
			w.send(next.origin, denialMessage, dead, w.component.newBuffer())
		}
	}
}

// deadHolder returns -1 if there is none.
func (w *window) deadHolder() int {
	for holder := range w.lock.holders {
		if w.Err(holder) != nil {
			return holder
		}
	}
	return -1
}

func (q *lockQueue) describe() []string {
	if q.waiting.length == 0 {
		return nil
	}
	return []string{fmt.Sprintf("has its lock held by ranks %v, while rank %d is the first of %d to wait for it,",
		slices.Sorted(maps.Keys(q.holders)), q.waiting.at(0).origin, q.waiting.length)}
}
