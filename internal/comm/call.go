package comm

import (
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/params"
)

// Call is the state behind a coll.Call.
type Call struct {
	Comm      *Comm
	Sequence  uint64
	Algorithm string
	// Params is the communicator's parameters, with a persistent request's Info.
	Params *params.Values

	// Persistent marks a plan's call, which may post transfers between its runs.
	Persistent bool
	// ofModule marks a module's private call.
	ofModule bool

	signatures
	family
	completion

	// queued is what Go has left for the engine to run.
	queued     func()
	queuedTask progress.Task
	queuedBusy atomic.Bool
}

// Init prepares a Call for any number of uses. finished is told of each Finish; it
// is nil for a private call.
func (c *Call) Init(comm *Comm, finished func(error)) {
	c.Comm, c.Params, c.root, c.finished = comm, comm.Params, c, finished
}

// Begin makes c stand for a new call.
func (c *Call) Begin(sequence uint64, values *params.Values) {
	c.Sequence, c.Algorithm, c.Params, c.cause, c.phase, c.ended = sequence, "", values, nil, running, false
}

// SideCall returns a call that runs beside all others, in any order. It meets the
// other members' side calls of the same number.
func (c *Comm) SideCall(number uint64) *Call {
	side := new(Call)
	side.Init(c, nil)
	side.Sequence = sideCall | number
	return side
}

// Go runs f inside the engine.
func (c *Call) Go(f func()) {
	switch engine := c.Comm.Engine; {
	case engine.TryEnter():
		f()
		engine.Leave()
	case c.queuedBusy.CompareAndSwap(false, true):
		if c.queued = f; c.queuedTask.Run == nil {
			c.queuedTask.Run = c.runQueued
		}
		engine.Submit(&c.queuedTask)
	default:
		engine.Go(f)
	}
}

func (c *Call) runQueued() {
	f := c.queued
	c.queuedBusy.Store(false)
	f()
}

// Abandon gives the call up, with its whole family. Call it inside the engine.
func (c *Call) Abandon(cause error) {
	if root := c.root; root.cause == nil {
		root.cause = cause
		c.Comm.Matcher.Abandon(c.Comm.Context, root.Sequence, cause)
	}
}

// fail abandons the call, and returns the first cause of that.
func (c *Call) fail(err error) error {
	c.Abandon(err)
	return c.root.cause
}
