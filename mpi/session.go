package mpi

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/bufcheck"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/guard"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/params"
)

// Session is one rank's part in a job: its parameters, components and
// communicators. [Init] returns one; under [Main] and [Run], [Comm.Session] does.
// Any goroutine may use it.
type Session struct {
	rank        *session.Session
	world, self *Comm

	paramCheck, syncSends bool
	warnings              *sync.Map         // the texts that warnOnce has logged
	bufferedBytes         atomic.Int64      // held by buffered sends
	buffers               *bufcheck.Checker // nil unless mpi_check_buffers is set
}

func newSession(rank *session.Session) *Session {
	s := &Session{rank: rank, warnings: new(sync.Map), paramCheck: rank.Core.ParamCheck.Get(), syncSends: rank.Core.SyncSends.Get()}
	if rank.Core.CheckBuffers.Get() {
		s.buffers = bufcheck.New(rank.Requests)
	}
	s.world, s.self = s.newComm(rank.World), s.newComm(rank.Self)
	return s
}

var errNilBody = errs.New(errs.ErrArg, "mpi: the body is nil")

// Main runs body as this process's rank of a launched job, or as a job of one
// rank if there is no launcher, and returns once every rank has finished. If
// start-up fails, or body returns an error, panics or exits its goroutine, Main
// prints why and aborts the whole job with status 1.
func Main(body func(world *Comm) error, opts ...Option) {
	rank, err := session.StartProcess(collectOptions(opts))
	if err == nil && body == nil {
		err = errNilBody
	}
	if err != nil {
		rank.AbortStart(startError(err))
	}
	guard.Run(func() error { return newSession(rank).run(body) }, func(err error) {
		rank.Abort(1, fmt.Errorf("rank %d: %w", rank.Job.Rank, err))
	})
}

// Run runs a whole job as goroutines of this process, with no launcher: for tests
// and small tools. Several may be live at once. The first rank to return an error
// or panic ends the job: every other rank's calls fail with [ErrProcFailed], and
// once all have returned, Run returns that error with its rank named. Run never
// exits the process. A job has 1 to 16,384 ranks, which share the program's
// variables.
func Run(ranks int, body func(world *Comm) error, opts ...Option) error {
	if body == nil {
		return errNilBody
	}
	return session.RunGoroutines(ranks, collectOptions(opts), func(rank *session.Session) error {
		return newSession(rank).run(body)
	})
}

func (s *Session) run(body func(*Comm) error) error {
	if err := body(s.world); err != nil || s.rank.Finalized() {
		return err
	}
	return s.Finalize()
}

// Init joins the job as [Main] does, for a program that manages the session
// itself. It must call Finalize, and should call [Comm.Abort] if it cannot go on:
// Mica's goroutines keep alive a process whose own have all ended by runtime.Goexit.
// A launched process gets one session.
func Init(opts ...Option) (*Session, error) {
	rank, err := session.StartProcess(collectOptions(opts))
	if err != nil {
		return nil, startError(err)
	}
	return newSession(rank), nil
}

func startError(err error) error { return fmt.Errorf("mpi: cannot start: %w", err) }

// World returns the communicator of all ranks.
func (s *Session) World() *Comm {
	if s == nil {
		return nil
	}
	return s.world
}

// Self returns the communicator of this rank alone.
func (s *Session) Self() *Comm {
	if s == nil {
		return nil
	}
	return s.self
}

var errNilSession = errs.New(errs.ErrArg, "the session is nil")

// Finalize waits until every rank has called it, and releases all that the
// session holds. It logs a warning of requests still active, which then fail with
// [ErrFinalized] as do all later calls, and of messages never received.
func (s *Session) Finalize() error {
	if s.World() == nil {
		return callError{calls.Finalize, -1, errNilSession}
	}
	s.rank.Calls.Add(calls.Finalize)
	return s.world.wrap(calls.Finalize, s.rank.Finalize())
}

// Params describes every parameter, with its current value and its source.
func (s *Session) Params() []params.Description {
	if s.World() == nil {
		return nil
	}
	return s.rank.Params.Values().Describe()
}

// SetParam changes a parameter for the communicators created from now on. Every
// rank must make the same change. A read-only parameter, an unknown name or a bad
// value gives [ErrArg].
func (s *Session) SetParam(name, value string) error {
	if s.World() == nil {
		return fmt.Errorf("mpi: SetParam: %w", errNilSession)
	}
	if err := s.rank.Params.Change(name, value); err != nil {
		return fmt.Errorf("mpi: SetParam on rank %d: %w", s.world.Rank(), err)
	}
	return nil
}
