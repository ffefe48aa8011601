package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/match"
)

// ErrFinalized is the error of any call after Finalize.
var ErrFinalized = errs.New(errs.ErrFinalized, "the session has been finalized")

// announcementDelay is how long a rank waits in Finalize before it tells the others
// to stop waiting for it. A sound job never gets that far.
const announcementDelay = 500 * time.Millisecond

// Finalize waits for every rank to call it, and then ends the session. It
// releases everything even if it fails.
func (s *Session) Finalize() error {
	if s.finalized.Swap(true) {
		return ErrFinalized
	}
	s.dumpSPCs()
	s.windows.Unlock()
	var err error
	if s.ulfm != nil {
		err = s.meetSurvivors()
	} else if err = s.meetToFinalize(); err == nil {
		s.Engine.Poll()
		s.warnOfLeftovers()
		// No rank closes a transport until all have stopped taking that for a death.
		s.Engine.Do(s.Peers.BeginClosing)
		err = launcherError(s.launcher.Barrier(s.Core.StartupTimeout.Get()))
	}
	s.halt(ErrFinalized)
	err = errors.Join(err, s.app.Stop(context.Background()))
	if err != nil {
		return err
	}
	return launcherError(s.launcher.Finalize())
}

// meetToFinalize is a barrier of messages, which unlike the launcher's notices a
// dead rank.
func (s *Session) meetToFinalize() error {
	defer s.announceFinalizeSoon()()
	final := comm.New(s.services, s.World.Comm.Layout, "world")
	final.Context = match.FinalContext
	_, err := final.Combine(nil, comm.Concatenate)
	return err
}

// announceFinalizeSoon tells the other ranks to stop waiting for this one, unless stop is
// called first.
func (s *Session) announceFinalizeSoon() (stop func()) {
	met := make(chan struct{})
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for {
			select {
			case <-met:
				return
			case <-time.After(announcementDelay):
				s.Engine.Go(func() {
					if s.ulfm == nil || !s.ulfm.HoldsAgreements() {
						s.Matcher.AnnounceFinalize()
					}
				})
			}
		}
	})
	return func() {
		close(met)
		announcer.Wait()
	}
}

// interrupt makes every call, pending or to come, fail with cause. Any goroutine
// may call it, and the first cause stands.
func (s *Session) interrupt(cause error) {
	s.interrupted.Do(func() {
		s.interruption.Store(&cause)
		var removers []func()
		s.Engine.Do(func() { removers = s.router.removers })
		// The transports stop first, since one may be filling a user's buffer.
		for _, remove := range removers {
			remove()
		}
		s.Engine.Do(func() {
			s.Peers.Shutdown(cause)
			s.Matcher.Shutdown(cause)
			s.windows.Fail(cause)
			if s.ulfm != nil {
				s.ulfm.Shutdown(cause)
			}
		})
	})
}

// halt stops all progress, so that the components can be closed.
func (s *Session) halt(cause error) {
	s.halted.Do(func() {
		s.interrupt(cause)
		// Let the components finish the calls whose transfers have just failed.
		for worked := true; worked; {
			s.Engine.Do(func() { worked = s.Engine.PollInside() || s.isAssembling() })
		}
		s.windows.Close(s.Interrupted())
		for _, c := range s.liveComms() {
			c.Retire()
		}
		s.warning.Wait()
		s.Engine.Stop()
		s.endMetrics()
	})
}

// isAssembling reports whether a goroutine may still be in a component's Enable.
func (s *Session) isAssembling() bool { return s.World != nil && s.services.Assembling.Load() > 0 }

// discard ends a session without meeting the other ranks.
func (s *Session) discard() {
	if !s.finalized.Swap(true) {
		s.halt(ErrFinalized)
		_ = s.app.Stop(context.Background()) // the job has failed for a better reason
	}
}
