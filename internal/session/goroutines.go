package session

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/guard"
	"github.com/mica-mpi/mica/internal/job"
)

// maxGoroutineRanks is the size of the largest job of goroutines.
const maxGoroutineRanks = 1 << 14

// goroutineJob is a job whose ranks are goroutines.
type goroutineJob struct {
	launcher *job.Goroutines
	size     int

	departures  atomic.Int32
	allDeparted chan struct{}

	mu       sync.Mutex
	sessions []*Session
	failure  error // the first rank's
	notice   error // what the others are woken with
	deaths   int
}

// goroutineRank is one rank's part in a goroutineJob, and its boot.Job.
type goroutineRank struct {
	job.Launcher
	job     *goroutineJob
	session *Session // nil until it has started

	dead, departed atomic.Bool
}

// RunGoroutines runs a job of goroutines to its end, and returns the first failure.
func RunGoroutines(size int, options Options, body func(*Session) error) error {
	if size < 1 || size > maxGoroutineRanks {
		return errs.New(errs.ErrArg, "mpi: Run: %d ranks is outside [1, %d]", size, maxGoroutineRanks)
	}
	if options.Nodes != nil && len(options.Nodes) != size {
		return errs.New(errs.ErrArg, "mpi: Run: WithNodes places %d ranks, but the job has %d; give a node for each rank", len(options.Nodes), size)
	}
	j := &goroutineJob{launcher: job.NewGoroutines(size), size: size, allDeparted: make(chan struct{})}
	j.launcher.SharesNothing, j.launcher.Nodes = options.dryRun, options.Nodes
	var ranks sync.WaitGroup
	for rank := range size {
		ranks.Go(func() { (&goroutineRank{Launcher: j.launcher.For(rank), job: j}).run(options, body) })
	}
	ranks.Wait()
	return j.failure
}

func (r *goroutineRank) run(options Options, body func(*Session) error) {
	defer r.depart()
	var s *Session
	guard.Run(func() (err error) {
		s, err = r.start(options)
		return err
	}, r.fail)
	if r.session = s; s == nil {
		return
	}

	// The failure is recorded before the transports close, which would otherwise
	// make a peer's error come first.
	returned := false
	defer func() {
		if returned {
			s.discard()
		} else {
			waitBriefly(s.discard)
		}
	}()
	guard.Run(func() error {
		err := body(s)
		if err == nil && !s.Finalized() {
			err = s.Finalize()
		}
		returned = true
		return err
	}, r.fail)
}

func (r *goroutineRank) start(options Options) (*Session, error) {
	s, err := newSession(options)
	if err == nil {
		err = s.setVariables()
	}
	if err != nil {
		return nil, err
	}
	s.abort = r.abort
	if err := s.join(r, &r.job.launcher.Process); err != nil {
		return nil, err
	}
	s.startEngine()
	r.job.addSession(s)
	defer s.logWarnings()
	if err := s.open(r.fail); err != nil {
		return nil, err
	}
	return s, nil
}

func (j *goroutineJob) addSession(s *Session) {
	j.mu.Lock()
	j.sessions = append(j.sessions, s)
	notice := j.notice
	j.mu.Unlock()
	if notice != nil {
		s.interrupt(notice)
	}
}

// fail ends the job, if err is its first error and the rank is still a part of it.
func (r *goroutineRank) fail(err error) {
	if r.dead.Load() || r.session != nil && r.session.ulfm.Excluded() {
		r.die(err)
		return
	}
	j := r.job
	j.mu.Lock()
	if j.failure != nil {
		j.mu.Unlock()
		return
	}
	j.failure = fmt.Errorf("rank %d: %w", r.Rank(), err)
	j.notice = errs.New(errs.ErrProcFailed, "rank %d failed, which ends the job", r.Rank())
	sessions := j.sessions
	j.mu.Unlock()

	j.launcher.Fail(j.notice)
	waitBriefly(func() {
		var all sync.WaitGroup
		for _, s := range sessions {
			all.Go(func() { s.interrupt(j.notice) })
		}
		all.Wait()
	})
}

// waitBriefly runs f, but does not wait long for it. A goroutine that panics or exits
// inside an engine takes the lock with it, and the cause must be reported all the same.
func waitBriefly(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
}

// abort is Session.Abort: the reason becomes the job's error.
func (r *goroutineRank) abort(code int, reason error) {
	r.fail(reason)
	r.Abort(code)
}

func (*goroutineRank) Abort(int)       { runtime.Goexit() }
func (*goroutineRank) Finalize() error { return nil }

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
