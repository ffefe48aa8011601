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

// newFailureLayer makes the layer that outlives deaths, if mpi_ft_enable asks for it.
func (s *Session) newFailureLayer() match.Survivor {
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
