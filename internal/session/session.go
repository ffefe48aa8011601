// Package session is one rank's life: it joins the job, opens the components,
// makes the communicators, and takes it all down again.
package session

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/ulfm"
	"github.com/mica-mpi/mica/internal/window"
	"github.com/mica-mpi/mica/params"
)

// Options is what the application says about a session.
type Options struct {
	Sources    params.Sources
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	Components []mca.Entry
	// Frameworks are added to Mica's own.
	Frameworks []Descriptor
	// Nodes, unless nil, labels the node of each rank in a job of goroutines.
	Nodes []int

	dryRun bool
}

// Apply applies each mpi.Option in turn.
func Apply[Option opaque.Boxed[func(*Options)]](options *Options, opts []Option) {
	for _, opt := range opts {
		box := opaque.Box[func(*Options)](opt)
		if apply := *box.Open(); apply != nil {
			apply(options)
		}
	}
}

// Session is one rank.
type Session struct {
	*Catalog
	Job      *job.Job
	Engine   *progress.Engine
	Peers    *peer.Layer
	Requests *request.Reporter
	Matcher  *match.Matcher
	Logger   *slog.Logger
	// Calls is nil unless somebody reads the counts.
	Calls       *calls.Counts
	World, Self *dispatch.Table

	options  Options
	launcher boot.Job // nil until a boot component has joined
	abort    func(code int, reason error)
	app      *fx.App
	router   router
	ulfm     *ulfm.Layer // nil unless mpi_ft_enable is set
	services comm.Services
	dispatch dispatch.Config
	meters   meters
	windows  window.Set

	startPanic          error
	interrupted, halted sync.Once
	interruption        atomic.Pointer[error]
	finalized           atomic.Bool
	sawDeath            atomic.Bool
	warning             sync.WaitGroup // the goroutines of warnOfStalled
	contexts            atomic.Uint64

	mu               sync.Mutex
	comms            map[uint64]*comm.Comm // by context
	selectionLoggers map[selectionLoggerKey]*slog.Logger
}

func newSession(options Options) (*Session, error) {
	s := &Session{
		options: options,
		comms:   map[uint64]*comm.Comm{},
	}
	var err error
	s.Catalog, err = Load(options)
	return s, err
}

// join meets the other ranks. Process is nil unless this process holds them all.
func (s *Session) join(l boot.Job, process *job.Process) (err error) {
	s.launcher = l
	s.Logger = s.loggerAt(func() int { return 0 })
	if l.Size() > maxRanks {
		return errs.New(errs.ErrArg, "the job has %d ranks, and Mica supports %d", l.Size(), maxRanks)
	}
	if s.Job, err = job.Join(l, process, s.Core.StartupTimeout.Get()); err != nil {
		return launcherError(err)
	}
	if yield := s.Core.YieldWhenIdle; !yield.IsDefault(nil) {
		s.Job.Crowded = yield.Get()
	}
	return nil
}

func (s *Session) startEngine() {
	s.Engine = progress.Start(progress.Config{
		Crowded:    s.Job.Crowded,
		Goroutines: s.Job.Goroutines(),
		Waiting:    s.newStopwatch(),
		Stuck:      s.logStuck,
		StuckAfter: s.Core.HangTimeout.Get(),
	})
	s.startMessaging()
}

// open takes the components through their start. If it fails, what was started has been
// stopped. A component's panic goes to onPanic before that, if onPanic is not nil.
func (s *Session) open(onPanic func(error)) error {
	s.app = s.lifecycle()
	err := s.app.Start(context.Background())
	switch {
	case s.startPanic != nil:
		if err = s.startPanic; onPanic != nil {
			onPanic(err)
		}
		waitBriefly(s.discard)
	case err != nil:
		s.halt(err)
	case s.ulfm != nil:
		s.ulfm.Start()
	}
	return err
}

// launcherError gives a failure to meet the other ranks its class.
func launcherError(err error) error {
	if err == nil || errors.Is(err, errs.ErrProcFailed) || errors.Is(err, errs.ErrArg) {
		return err
	}
	return errs.New(errs.ErrProcFailed, "%w", err)
}

// Interrupted returns the error that every call now fails with, or nil.
func (s *Session) Interrupted() error {
	if cause := s.interruption.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Finalized reports whether Finalize has been called.
func (s *Session) Finalized() bool { return s.finalized.Load() }

// Go runs a part of a nonblocking call on a goroutine that the session's end waits for.
func (s *Session) Go(f func()) {
	s.services.Assembling.Add(1)
	go func() {
		defer s.services.Assembling.Add(-1)
		f()
	}()
}
