package progress

import (
	"sync"
	"time"
)

var epoch = time.Now()

// Clock reads the monotonic clock alone, at half the cost of time.Now.
func Clock() time.Duration { return time.Since(epoch) }

// Stopwatch runs while at least one goroutine waits. The zero value is ready.
type Stopwatch struct {
	mu           sync.Mutex
	waiters      int
	since, total time.Duration
}

func (s *Stopwatch) start() {
	s.mu.Lock()
	if s.waiters++; s.waiters == 1 {
		s.since = Clock()
	}
	s.mu.Unlock()
}

func (s *Stopwatch) stop() {
	s.mu.Lock()
	if s.waiters--; s.waiters == 0 {
		s.total += Clock() - s.since
	}
	s.mu.Unlock()
}

// Elapsed returns the time so far, with that of a wait in progress.
func (s *Stopwatch) Elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiters > 0 {
		return s.total + Clock() - s.since
	}
	return s.total
}
