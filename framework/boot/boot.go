// Package boot is the contract for joining a job: a component tells a process its
// rank, and carries the values that ranks exchange before they can send messages.
// One component serves each process. Ranks that are goroutines, under mpi.Run, use none.
//
// A boot component runs before there is a job, so it has no framework.Env, and is
// neither opened nor closed. It may implement framework.Configurable and
// framework.Named. Its steps are:
//
//	register parameters → query → join → (put, barrier, get)… → finalize or abort
//
// Package boottest checks a component against this contract.
package boot

import (
	"log/slog"
	"time"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
)

// Register adds a component to every session. Call it from init. A duplicate or
// malformed name makes every start-up fail with an error that says so. Each session
// calls factory for an instance of its own, on any goroutine.
func Register(name string, factory func() Component) { mca.Register(entry(name, factory)) }

// New describes a component for mpi.WithComponents, which adds it to one session
// only. The name and the factory are as for Register.
func New(name string, factory func() Component) framework.Registration {
	return framework.Registration(opaque.Of(entry(name, factory)))
}

func entry(name string, factory func() Component) mca.Entry {
	return mca.Entry{Framework: "boot", Name: name, New: mca.Factory(factory)}
}

// Component is one way of joining a job. The goroutine that starts the session
// calls its methods, each at most once.
type Component interface {
	// Query says whether the process was started by this component's launcher. It
	// must not block or change anything, since another component may be chosen.
	Query(*Process) Offer
	// Join is called on the component with the best offer, and may block for the
	// process's Timeout. Its error fails the start: no other component is tried,
	// since ranks that chose differently would never meet. So a component that finds
	// its launcher misconfigured makes an offer, and returns the fault from here.
	Join(*Process) (Job, error)
}

// Process is what a component is told about the process that is starting.
type Process struct {
	// Timeout is mpi_startup_timeout, which bounds each wait for the launcher. Zero
	// means no bound.
	Timeout time.Duration
	// TimeoutIsDefault says that nobody set mpi_startup_timeout. Join may then wait
	// longer, where ranks are known to start far apart.
	TimeoutIsDefault bool
	// Singleton is mpi_singleton. If it is set, only offers that are Alone count.
	Singleton bool
	// Survive is mpi_ft_enable. If it is set, a death after start-up should not end the
	// other ranks, though Abort still does. Tell them through [Rank.Died], if you can.
	// Finalize then follows no Barrier, since a dead rank would never enter it: it comes
	// once every living rank has entered its own Finalize.
	Survive bool
	// Logger passes warnings and errors; from boot_base_verbose=10 also Info, and
	// from 60 also Debug.
	Logger *slog.Logger
}

// Offer is a component's answer to Query.
type Offer struct {
	// Declined, if not empty, is why the component cannot serve this process.
	Declined string
	// Priority ranks the offers, from 0 to 100; a negative one declines. By default
	// pmi offers 50, rendezvous 40 and singleton 0.
	Priority int
	// Alone promises a job of one rank that needs no launcher.
	Alone bool
	// Hint, with Declined, says what to set if the process seems to be one of several.
	// Should an offer that is Alone win, the hint becomes a warning, or part of that
	// component's error. Under mpi_singleton it is dropped.
	Hint string
}

// Job is one rank's connection to its job. Get and Abort may be called by any
// goroutine at any time, also during another call; Put, Barrier and Finalize are
// called one at a time.
type Job interface {
	// Rank returns this process's number, which no other has, from 0 to Size()-1.
	Rank() int
	// Size returns the number of ranks, the same on each.
	Size() int
	// Put publishes a value. Key and value may be any bytes, or none. The job puts
	// each key once, and the caller does not change the value afterwards. Values
	// include the job's secret, so nobody outside the job may be able to read them.
	Put(key string, value []byte) error
	// Barrier returns once every rank has called it as often as this one, or with an
	// error after timeout, unless that is zero. After an error only Abort is called.
	Barrier(timeout time.Duration) error
	// Get returns what any rank put before the last Barrier. It does not wait for a
	// key that is missing. The caller does not change the value. A Barrier counts as
	// soon as any rank has left it, so a Get during one may have to wait for its end.
	Get(key string) (value []byte, found bool, err error)
	// Abort sees to it that every other rank ends, and that the job fails with code,
	// whose low byte is not zero. The reason has been printed, and the process exits
	// with code when Abort returns.
	Abort(code int)
	// Finalize says that this rank has ended in good order, and releases every
	// goroutine and descriptor. It follows a last Barrier, which other ranks may not
	// have left yet; but see [Process.Survive].
	Finalize() error
}

// DeathRecorder is a Job whose launcher wants to know which rank failed first.
// Without it, the launcher sees only exit statuses.
type DeathRecorder interface {
	// RecordDeath says that this rank saw peer die. It is called before the
	// application hears of the death, perhaps more than once, on any goroutine. It
	// must not wait for a reply, since communication stands still meanwhile.
	RecordDeath(peer int)
}

// Supervisor is a Job whose launcher questions or informs a running rank. Without it,
// a rank learns of deaths only from its transports.
type Supervisor interface {
	// Supervise is called once, during start-up, and must not block. The job may use
	// rank from goroutines of its own until Finalize returns.
	Supervise(rank *Rank)
}

// Rank is what a launcher may do to a running rank. Its functions are not nil, and
// may not be called from a method of the Job.
type Rank struct {
	// Report returns a JSON object that says what the rank is waiting for, with a
	// phrase in "Activity" and lines in "Details". It blocks while the rank is stuck
	// inside a component.
	Report func() []byte
	// Died says that the launcher knows peer to be dead, and how it died. Calls that
	// need that peer then fail with errs.ErrProcFailed, even if the two never talked.
	// It ignores a number that is no other rank's. A launcher that has only stopped
	// hearing from peer, which proves nothing, gives a cause that matches
	// os.ErrDeadlineExceeded.
	Died func(peer int, cause error)
}
