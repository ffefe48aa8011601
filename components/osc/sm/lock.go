package sm

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/osc"
)

// A target's lock is taken in the order of tickets. Each rank has words of its own that say
// what it asks for and what it holds, so a rank that dies at any point leaves the others'
// intact: its ticket is passed over, and what it holds is an error for those it would block.
//
// Invariants: a rank announces itself before it draws, so whoever draws later sees it. It
// records its hold before it withdraws its ticket, and others read the two in the opposite
// order. One goroutine of a rank asks at a time, and the others queue at its gate.
//
// Cost: a pass over the words of p ranks, and 32 p² bytes for a window, touched only if used.

// locks is one rank's side of a window's locks.
type locks struct {
	window *osc.Window
	env    *framework.Env
	words  []atomic.Uint64
	gates  []sync.Mutex // by target
}

// lock is the words of one target: a header, and then those of each rank.
type lock []atomic.Uint64

const headerWords, rankWords = 8, 4

func lockWords(ranks int) int { return headerWords + ranks*rankWords }

func (l lock) drawn() *atomic.Uint64          { return &l[0] }
func (l lock) changes() *atomic.Uint64        { return &l[1] }
func (l lock) sleepers() *atomic.Uint64       { return &l[2] }
func (l lock) ticket(rank int) *atomic.Uint64 { return &l[lockWords(rank)] }
func (l lock) holds(rank int) *atomic.Uint64  { return &l[lockWords(rank)+1] }
func (l lock) asleep(rank int) *atomic.Uint64 { return &l[lockWords(rank)+2] }

// Tickets and holds count in steps of two, and are odd if exclusive. Zero is neither.
const (
	exclusiveBit = 1
	step         = 2
	// announced is the ticket of a rank that is about to draw, and comes before all others.
	announced = step
)

func modeOf(exclusive bool) uint64 {
	if exclusive {
		return exclusiveBit
	}
	return 0
}

func conflict(mine, theirs uint64) bool { return theirs != 0 && (mine|theirs)&exclusiveBit != 0 }

func (s *locks) of(target int) lock {
	n := lockWords(len(s.gates))
	return s.words[target*n:][:n]
}

func (s *locks) lock(target int, exclusive bool) error {
	s.gates[target].Lock()
	defer s.gates[target].Unlock()
	l, self, mode := s.of(target), s.window.Rank(), modeOf(exclusive)
	l.ticket(self).Store(announced | mode)
	ticket := (announced + l.drawn().Add(step)) | mode
	l.ticket(self).Store(ticket)
	s.noteChange(l)

	for {
		seen := l.changes().Load()
		blocker, holds := s.blocker(l, ticket)
		err := s.window.Err(target)
		if err == nil && blocker >= 0 {
			err = s.whyNeverServed(target, blocker, holds)
		}
		switch {
		case err != nil:
			l.ticket(self).Store(0)
			s.noteChange(l)
			return err
		case blocker < 0:
			l.holds(self).Add(step | mode)
			l.ticket(self).Store(0)
			return nil
		case !s.window.Spin(l.changes(), seen+1):
			s.sleep(target, blocker, seen)
		}
	}
}

// whyNeverServed returns nil if the blocker may yet give way, and tell this rank so.
func (s *locks) whyNeverServed(target, blocker int, holds bool) error {
	switch cause := s.window.Err(blocker); {
	case !isDeath(cause):
		return cause
	case holds:
		return cmp.Or(s.window.Err(s.window.Rank()),
			errs.New(errs.ErrProcFailed, "rank %d died holding the lock of rank %d: %w", blocker, target, cause))
	}
	return nil
}

// isDeath is false for a rank that is only cut off, whose ticket still counts.
func isDeath(cause error) bool { return errors.Is(cause, errs.ErrProcFailed) }

// blocker returns a rank that comes before ticket, or -1. It prefers a dead one that holds the
// lock, and then any that does.
func (s *locks) blocker(l lock, ticket uint64) (blocker int, holds bool) {
	blocker = -1
	for rank := range s.gates {
		theirs := l.ticket(rank).Load()
		switch {
		case conflict(ticket, l.holds(rank).Load()):
			if blocker, holds = rank, true; s.window.Err(rank) != nil {
				return blocker, holds
			}
		case !holds && theirs < ticket && conflict(ticket, theirs) && !isDeath(s.window.Err(rank)):
			blocker = rank
		}
	}
	return blocker, holds
}

// sleep returns once the lock has had more changes than seen, or a rank that matters has failed.
func (s *locks) sleep(target, blocker int, seen uint64) {
	w, l := s.window, s.of(target)
	w.Watch(target)
	w.Watch(blocker)
	asleep := l.asleep(w.Rank())
	asleep.Store(1)
	l.sleepers().Add(1)
	w.Await(func() bool {
		return asleep.Load() == 0 || l.changes().Load() != seen || w.Err(target) != nil || w.Err(blocker) != nil
	})
	asleep.Store(0)
	l.sleepers().Add(^uint64(0))
}

func (s *locks) unlock(target int, exclusive bool) {
	l := s.of(target)
	l.holds(s.window.Rank()).Add(-(step | modeOf(exclusive)))
	s.noteChange(l)
}

func (s *locks) noteChange(l lock) {
	if l.changes().Add(1); l.sleepers().Load() == 0 {
		return
	}
	for rank := range s.gates {
		if asleep := l.asleep(rank); asleep.Load() != 0 && asleep.Swap(0) != 0 {
			s.env.Go(func() { s.env.SendMessage(s.window.WorldRank(rank), [2]uint64{s.window.ID()}, nil, nil) })
		}
	}
}

func (s *locks) describe() (lines []string) {
	for target := range s.gates {
		l := s.of(target)
		ticket := l.ticket(s.window.Rank()).Load()
		if ticket == 0 {
			continue
		}
		switch blocker, holds := s.blocker(l, ticket); {
		case holds:
			lines = append(lines, fmt.Sprintf("waits for the lock of rank %d, which rank %d holds,", target, blocker))
		case blocker >= 0:
			lines = append(lines, fmt.Sprintf("waits for the lock of rank %d, behind rank %d,", target, blocker))
		}
	}
	return lines
}
