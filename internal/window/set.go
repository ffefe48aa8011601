package window

import (
	"maps"
	"slices"
	"sync"
)

// Set is the windows of one rank. The zero Set is empty.
type Set struct {
	mu      sync.Mutex
	windows map[*Window]struct{}
	failure error
}

// add fails once the set has.
func (s *Set) add(w *Window) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.windows == nil {
		s.windows = map[*Window]struct{}{}
	}
	s.windows[w] = struct{}{}
	return s.failure
}

func (s *Set) remove(w *Window) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found = s.windows[w]
	delete(s.windows, w)
	return found
}

func (s *Set) live() []*Window {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.windows), byContext)
}

// Fail fails every window, and those to come. It runs inside the engine.
func (s *Set) Fail(cause error) {
	s.mu.Lock()
	s.failure = cause
	s.mu.Unlock()
	for _, w := range s.live() {
		w.Fail(cause)
	}
}

// Unlock gives up the locks that this rank still holds, which others might wait for forever.
func (s *Set) Unlock() {
	for _, w := range s.live() {
		if held := w.CheckUnlocked(); held != nil {
			w.Logger.Warn("Finalize gives up the locks of a window", "window", w.Comm.Name(), "reason", held)
		}
		for rank := range w.targets {
			for t := &w.targets[rank]; t.held.Load() != 0; {
				_ = w.Unlock(rank, t.held.Load() == exclusively) // even an error lets go
			}
		}
	}
}

// Close ends the windows that were never freed.
func (s *Set) Close(cause error) {
	for _, w := range s.live() {
		w.close(cause)
	}
}

// Describe returns the lines of a hang report. It runs inside the engine.
func (s *Set) Describe() (lines []string) {
	for _, w := range s.live() {
		lines = append(lines, w.describe()...)
	}
	return lines
}
