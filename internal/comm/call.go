package comm

import (
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Call is the state behind a coll.Call.
type Call struct {
	Comm     *Comm
	Sequence uint64
	// Signature sums up what all ranks must have passed alike. Every message
	// carries it, so that a mismatched call is an error and not wrong data.
	Signature typesig.Signature
	Algorithm string

	cause    error // why the call was abandoned; guarded by the engine
	finished func(error)
	hooks    []func(error)
	outcome  error
	finish   progress.Task

	// blockedAt is one more than the number of hooks when a BeginBlock is in
	// force, and otherwise 0.
	blockedAt int
	unblocked progress.Event

	errand     func()
	errandTask progress.Task
	errandBusy atomic.Bool
}

// Init prepares a Call for any number of uses. finished is told of each Finish.
func (c *Call) Init(comm *Comm, finished func(error)) {
	c.Comm, c.finished = comm, finished
	c.finish.Run, c.errandTask.Run = c.runFinish, c.runErrand
}

// Begin makes c stand for a new call.
func (c *Call) Begin(sequence uint64, signature typesig.Signature) {
	c.Sequence, c.Signature, c.Algorithm, c.cause = sequence, signature, "", nil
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
	case c.errandBusy.CompareAndSwap(false, true):
		c.errand = f
		engine.Submit(&c.errandTask)
	default:
		engine.Go(f)
	}
}

func (c *Call) runErrand() {
	f := c.errand
	c.errandBusy.Store(false)
	f()
}

// Abandon gives the call up. Call it inside the engine.
func (c *Call) Abandon(cause error) {
	if c.cause == nil {
		c.cause = cause
		c.Comm.Matcher.Abandon(c.Comm.Context, c.Sequence, cause)
	}
}

// Fail is Abandon from outside the engine. It also settles the hooks of a call
// that will never Finish.
func (c *Call) Fail(cause error) {
	c.Comm.Engine.Do(func() {
		c.Abandon(cause)
		c.runHooks(0, cause)
	})
}

// OnFinish adds a hook for the next Finish.
func (c *Call) OnFinish(f func(error)) { c.hooks = append(c.hooks, f) }

// SettleHooks runs the hooks of a blocking call that has returned without error.
func (c *Call) SettleHooks() {
	if len(c.hooks) > 0 {
		c.Comm.Engine.Do(func() { c.runHooks(0, nil) })
	}
}

func (c *Call) runHooks(from int, err error) {
	for _, hook := range slices.Backward(c.hooks[from:]) {
		hook(err)
	}
	c.hooks = slices.Delete(c.hooks, from, len(c.hooks))
}

// Finish ends the call, or the BeginBlock in force.
func (c *Call) Finish(err error) {
	c.outcome = err
	c.Comm.Engine.Submit(&c.finish)
}

// FinishInside is Finish for a caller inside the engine.
func (c *Call) FinishInside(err error) {
	c.outcome = err
	c.Comm.Engine.Defer(&c.finish)
}

func (c *Call) runFinish() {
	if c.outcome != nil {
		c.Abandon(c.outcome)
	}
	if len(c.hooks) > 0 {
		c.runHooks(max(c.blockedAt-1, 0), c.outcome)
	}
	switch {
	case c.blockedAt > 0:
		c.Comm.Engine.Complete(&c.unblocked)
	case c.finished != nil:
		c.finished(c.outcome)
	}
}

// BeginBlock makes the next Finish wake EndBlock instead of ending the call.
func (c *Call) BeginBlock() {
	c.blockedAt = len(c.hooks) + 1
	c.unblocked = progress.Event{}
}

// EndBlock waits for Finish, unless starting has failed.
func (c *Call) EndBlock(startErr error) error {
	if startErr == nil {
		c.Comm.Engine.Await(&c.unblocked)
		startErr = c.outcome
	}
	c.blockedAt = 0
	return startErr
}
