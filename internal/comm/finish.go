package comm

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/progress"
)

// phase is how far a call has got.
type phase uint8

const (
	running    phase = iota // a blocking or private call, or a plan being prepared
	unfinished              // a Finish is due
	draining                // Finish has come; transfers or children must end first
)

// completion ends a call once, and only when nothing can touch its buffers. It is
// guarded by the engine, except while a goroutine begins a call or has waited for it.
type completion struct {
	// phase is not read by transfers and children, since BeginBlock may change it
	// while those of a wrapper are in flight.
	phase phase
	ended bool
	// transfers counts those in flight; held stands for steps yet to be posted.
	transfers int
	held      bool
	// finishes counts the calls of Finish since ExpectFinish.
	finishes atomic.Int32
	exposed  bool // finishes has been above 0

	outcome  error
	finish   progress.Task
	settling bool // the call is draining, and finish is not yet deferred
	finished func(error)
	hooks    []func(error)

	// blockedAt is one more than the number of hooks when a BeginBlock is in
	// force, and otherwise 0.
	blockedAt  int
	outerPhase phase
	unblocked  progress.Event
}

// ExpectFinish begins a nonblocking call, or a run of a persistent one.
func (c *Call) ExpectFinish() {
	if c.phase = unfinished; c.ended {
		c.ended = false
	}
	c.resetFinishes()
}

func (c *Call) resetFinishes() {
	if c.finishes.Load() != 0 {
		c.exposed = true
		c.finishes.Store(0)
	}
}

// Reusable reports whether c may stand for another call, now that this one is over.
// It may not if a component has called Finish, and so might again.
func (c *Call) Reusable() bool { return !c.exposed && c.finishes.Load() == 0 }

// OnFinish adds a hook for the next Finish.
func (c *Call) OnFinish(f func(error)) { c.hooks = append(c.hooks, f) }

func (c *Call) runHooks(from int, err error) {
	for _, hook := range slices.Backward(c.hooks[from:]) {
		hook(err)
	}
	c.hooks = slices.Delete(c.hooks, from, len(c.hooks))
}

// Finish ends the call, or the BeginBlock in force. It may be called anywhere.
func (c *Call) Finish(err error) {
	first := c.finishes.Add(1) == 1
	c.Comm.Engine.Go(func() {
		switch {
		case c.phase == unfinished && first && err == nil && c.mayBeWrappersTransfers():
			c.endBlockBesideTransfers()
		case c.phase == unfinished && first:
			c.drain(err, 1)
		case c.phase == running && c.finished == nil:
			// A private call needs no Finish, but may have any number.
			if c.resetFinishes(); err != nil {
				c.Abandon(err)
			}
			c.runHooks(0, err)
		default:
			c.extraFinish()
		}
	})
}

// mayBeWrappersTransfers reports whether all that keeps a BeginBlock from ending is
// transfers, which a wrapper may have posted before it handed the call down.
func (c *Call) mayBeWrappersTransfers() bool {
	return c.blockedAt > 0 && c.transfers > 0 && !c.held && c.children.Load() == 0 && c.finishes.Load() == 1
}

// endBlockBesideTransfers leaves it to the end of the call to find that they are over. An
// empty hook makes Returned look inside the engine.
func (c *Call) endBlockBesideTransfers() {
	c.runHooks(c.blockedAt-1, nil)
	c.OnFinish(func(error) {})
	c.outcome, c.blockedAt = nil, len(c.hooks)+1
	c.end()
}

// drain has the call end with err, as soon as nothing is pending. It expects that
// many calls of Finish so far.
func (c *Call) drain(err error, finishes int32) {
	switch {
	case err != nil:
	case c.finishes.Load() > finishes:
		err = c.misuse(finishedTwice)
	case c.isBusy():
		err = c.misuse("finished a call while its transfers or children were in progress")
	}
	if err != nil {
		c.Abandon(err)
	}
	c.phase, c.outcome, c.settling = draining, err, true
	c.settle()
}

const finishedTwice = "finished a call twice"

// extraFinish reports a Finish that was not due: through the call if it is still in
// progress, and otherwise through the communicator's next.
func (c *Call) extraFinish() {
	err := c.misuse(finishedTwice)
	switch {
	case c.root.cause != nil: // it fails anyway
	case c.phase == draining:
		c.outcome = c.fail(err)
	case c.phase != unfinished: // or else drain will count this one
		c.root.Comm.lateMisuse.Store(&err)
		c.Comm.Logger.Error("a collective will fail", "error", err)
	}
}

func (c *Call) misuse(what string) error {
	return errs.New(errs.ErrArg, "a coll component of %s %s", c.Comm.Name(), what)
}

// TakeLateMisuse returns, once, a fault that came after its call had ended. On a broken
// communicator it returns the cause of that, every time.
func (c *Comm) TakeLateMisuse() error {
	if c.lateMisuse.Load() == nil {
		return nil
	}
	return c.takeLateMisuse()
}

func (c *Comm) takeLateMisuse() error {
	if err := c.broken.Load(); err != nil {
		return *err
	}
	if err := c.lateMisuse.Swap(nil); err != nil {
		return *err
	}
	return nil
}

// Hold makes the call busy until FinishHeld. Call it inside the engine.
func (c *Call) Hold() { c.held = true }

// FinishHeld is Finish for the holder, who promises not to touch c again. Call it
// inside the engine.
func (c *Call) FinishHeld(err error) {
	held := c.held
	switch c.held = false; {
	case held && c.phase == unfinished && err == nil && (c.blockedAt > 0 || !c.isBusy()) && c.finishes.Load() == 0:
		// Under a BeginBlock, what is pending is a wrapper's, which has yet to return.
		c.outcome = nil
		c.end()
	case held && c.phase == unfinished:
		c.drain(err, 0)
	case held && c.phase == draining:
		c.settle()
	default:
		c.Finish(err)
	}
}

func (c *Call) isBusy() bool { return c.transfers > 0 || c.held || c.children.Load() > 0 }

// settle follows whatever may have been the last that a finished call waited for.
func (c *Call) settle() {
	if c.settling && !c.isBusy() {
		if c.settling = false; c.finish.Run == nil {
			c.finish.Run = c.runFinish
		}
		c.Comm.Engine.Defer(&c.finish)
	}
}

func (c *Call) runFinish() {
	if c.settling = c.isBusy(); !c.settling {
		c.end()
	}
}

// end ends the BeginBlock in force, or else the call.
func (c *Call) end() {
	if len(c.hooks) > 0 {
		c.runHooks(max(c.blockedAt-1, 0), c.outcome)
	}
	if c.blockedAt > 0 {
		c.phase = c.outerPhase
		c.Comm.Engine.Complete(&c.unblocked)
	} else {
		c.phase, c.ended = running, true
		c.finished(c.outcome)
	}
}

// BeginBlock makes the next Finish wake EndBlock instead of ending the call.
func (c *Call) BeginBlock() {
	c.blockedAt, c.outerPhase = len(c.hooks)+1, c.phase
	c.unblocked = progress.Event{}
	c.ExpectFinish()
}

// EndBlock waits for Finish, unless starting has failed and left nothing pending.
func (c *Call) EndBlock(startErr error) error {
	engine := c.Comm.Engine
	if startErr != nil {
		engine.Do(func() {
			switch {
			case c.phase != unfinished || c.unblocked.Done():
			case c.isBusy():
				c.drain(startErr, 0)
			default:
				c.phase = c.outerPhase
				engine.Complete(&c.unblocked)
			}
		})
	}
	engine.Await(&c.unblocked)
	if c.finishes.Load() > 1 {
		engine.Do(func() { // after any Finish that is still queued
			c.outcome = cmp.Or(c.outcome, c.root.Comm.TakeLateMisuse(), c.misuse(finishedTwice))
		})
	}
	c.resetFinishes()
	if c.blockedAt = 0; startErr != nil {
		return startErr
	}
	return c.outcome
}

// Returned ends a call whose blocking function has returned err, and returns its outcome.
func (c *Call) Returned(err error) error {
	if err == nil && len(c.hooks) == 0 && !c.isBusy() && c.finishes.Load() == 0 {
		return nil
	}
	return c.endReturned(err)
}

func (c *Call) endReturned(err error) error {
	c.Comm.Engine.Do(func() {
		if c.finishes.Load() > 0 {
			_ = c.root.Comm.TakeLateMisuse() // this call can still report it
			err = cmp.Or(err, c.misuse("called Finish in a blocking call"))
		}
		c.BeginBlock()
		c.blockedAt = 1 // all the hooks are due
		c.drain(err, 0)
	})
	return c.EndBlock(nil)
}
