package session

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/ulfm"
)

// newSurvivor makes the layer that outlives deaths, if mpi_ft_enable asks for it.
func (s *Session) newSurvivor() match.Survivor {
	if !s.Core.Survive.Get() {
		return nil
	}
	s.ulfm = ulfm.New(ulfm.Config{
		Engine: s.Engine, Peers: s.Peers, Rank: s.Job.Rank, Size: s.Job.Size, LocalSize: s.Job.LocalSize, SameNode: s.Job.SameNode,
		Expelled: func(cause error) { s.warning.Go(func() { s.interrupt(cause) }) },
	})
	return s.ulfm
}

// meetSurvivors is what Finalize does in place of its two barriers, if ranks may be dead.
func (s *Session) meetSurvivors() error {
	stop := s.announceFinalizeSoon()
	err := s.ulfm.Finalize(s.World.Comm.Failures)
	if stop(); err != nil {
		return err
	}
	s.Engine.Poll()
	s.warnOfLeftovers()
	if r, ok := s.launcher.(*goroutineRank); ok {
		// No transport would tell the others that a goroutine has gone.
		r.depart()
		<-r.job.allDeparted
	}
	return nil
}

// Go runs a part of a nonblocking call on a goroutine that the session's end waits for.
func (s *Session) Go(f func()) {
	s.services.Assembling.Add(1)
	go func() {
		defer s.services.Assembling.Add(-1)
		f()
	}()
}

// Crash ends this rank without a word to the others, and does not return.
func (s *Session) Crash() {
	r, isGoroutine := s.launcher.(*goroutineRank)
	switch {
	case !isGoroutine:
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // a process may always kill itself
		select {}
	case s.ulfm == nil:
		r.fail(errs.New(errs.ErrProcFailed, "it called Crash, and %s is not set", s.Core.Survive.Name()))
	default:
		r.die(errors.New("it called Crash"))
	}
	runtime.Goexit()
}

// die ends this rank alone. Whatever its goroutines then return is ignored.
func (r *goroutineRank) die(cause error) {
	if r.dead.Swap(true) {
		return
	}
	r.session.interrupt(errs.New(errs.ErrProcFailed, "this rank is dead: %w", cause))
	j := r.job
	j.mu.Lock()
	sessions := j.sessions
	if j.deaths++; j.deaths == j.size && j.failure == nil {
		j.failure = errs.New(errs.ErrProcFailed, "no rank survived; the last was rank %d: %w", r.Rank(), cause)
	}
	j.mu.Unlock()
	for _, s := range sessions {
		s.learnOfDeath(r.Rank(), cause)
	}
	r.depart()
}

// depart notes that this rank needs no other any more.
func (r *goroutineRank) depart() {
	if !r.departed.Swap(true) && int(r.job.departures.Add(1)) == r.job.size {
		close(r.job.allDeparted)
	}
}
