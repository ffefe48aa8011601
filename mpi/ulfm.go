package mpi

import (
	"errors"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/ulfm"
)

var errNotSurviving = errs.New(errs.ErrComm, "the job does not outlive dead ranks; set mpi_ft_enable=true, as mpirun --with-ft ulfm does")

// enterToRecover is enter for the calls that need mpi_ft_enable, and work on a revoked
// communicator.
func (c *Comm) enterToRecover(call calls.ID) error {
	c.count(call)
	if err := c.whyUnusable(); err != nil {
		return err
	}
	if c.core.Failures == nil {
		return errNotSurviving
	}
	return nil
}

// closeGateOnRevoke keeps the calls on a revoked communicator off the fast paths.
func (c *Comm) closeGateOnRevoke() {
	c.engine.Do(func() {
		c.core.Failures.OnRevoke(func(error) {
			c.fast.open.Store(false)
			c.fast.matcher.Close() // for a call that has already passed the gate
		})
	})
}

// endConstructor revokes what a constructor on c has made on other ranks, if a death or a
// revocation has failed it here with err. It returns the constructor's error.
func (c *Comm) endConstructor(call calls.ID, origin ulfm.ID, err error) error {
	if ulfm.IsFailure(err) {
		c.core.Failures.Layer().Revoke(origin)
	}
	if errors.Is(err, ulfm.ErrNeverMade) && c.core.Failures.Revocation() == nil {
		return c.wrap(call, errs.New(errs.ErrProcFailed, "a death has failed the call on another rank"))
	}
	return err
}

// Revoke frees every rank that waits on c. It is not collective: one rank calls it,
// and soon, on all of them, each pending and later call that communicates on c gives
// [ErrRevoked], except Agree, Shrink and their nonblocking forms. A message that is
// already matched is still delivered. Windows and files that were made from c are revoked,
// but not communicators. It needs mpi_ft_enable, or gives [ErrComm].
func (c *Comm) Revoke() error {
	err := c.enterToRecover(calls.Revoke)
	if err == nil {
		c.core.Failures.Revoke()
	}
	return c.wrap(calls.Revoke, err)
}

// Revoked reports whether this rank knows c to be revoked.
func (c *Comm) Revoked() bool {
	failures := c.pollForFailures()
	return failures.Revocation() != nil
}

// Failed returns the ranks of c that this rank knows to be dead, in the order in which
// it learned of them, so the list only grows, at its end. On an intercommunicator the
// remote ranks are numbered from Size. Without mpi_ft_enable it is empty.
func (c *Comm) Failed() []int {
	if failures := c.pollForFailures(); failures != nil {
		return failures.Failed()
	}
	return nil
}

// AckFailed acknowledges the first n deaths of [Comm.Failed], or all if there are fewer,
// and returns how many are now acknowledged. An acknowledged death no longer fails a
// receive from AnySource, nor, once all survivors have acknowledged it, [Comm.Agree].
func (c *Comm) AckFailed(n int) int {
	if c.isNil() || c.core.Failures == nil {
		return 0
	}
	return c.core.Failures.Acknowledge(n)
}

// pollForFailures makes progress for a caller that may ask in a loop. It returns nil if c
// keeps no record of failures.
func (c *Comm) pollForFailures() *ulfm.Comm {
	if c.isNil() || c.core.Failures == nil {
		return nil
	}
	c.engine.PollOrYield()
	return c.core.Failures
}

// Agree returns the AND of the survivors' flags, or on an intercommunicator, of the other
// group's. A rank that dies during the call may be counted too. It is collective, works
// on a revoked communicator, and gives every survivor the same class of error and, within
// a group, the same value, whoever dies meanwhile.
//
// The value comes with [ErrProcFailed] if some survivor had not acknowledged a death,
// which [Comm.Failed] then lists. That is also the error on the smaller side of a cut
// link, which may not go on. It needs mpi_ft_enable, or gives [ErrComm].
func (c *Comm) Agree(flags int) (int, error) {
	if err := c.enterToRecover(calls.Agree); err != nil {
		return 0, c.wrap(calls.Agree, err)
	}
	defer c.noteCall(calls.Agree)()
	agreed, err := c.agreedFlags(c.core.Failures.NextTurn(ulfm.ForAgree).Agree(ulfm.Vote{Flags: flags}))
	return agreed, c.wrap(calls.Agree, err)
}

// Iagree starts a [Comm.Agree] on *flags, which the request owns until it completes and
// then replaces with the result.
func (c *Comm) Iagree(flags *int) *Request {
	r := newRequest(c, calls.Iagree, collectiveOperation{})
	if err := c.enterToRecover(calls.Iagree); err != nil {
		return r.fail(err)
	}
	if flags == nil {
		return r.fail(errs.New(errs.ErrArg, "flags is nil"))
	}
	c.core.Failures.NextTurn(ulfm.ForAgree).Start(ulfm.Vote{Flags: *flags}, func(d ulfm.Decision, err error) {
		*flags, err = c.agreedFlags(d, err)
		c.rank.Requests.Complete(&r.record, err)
	})
	return r
}

func (c *Comm) agreedFlags(d ulfm.Decision, err error) (int, error) {
	if err == nil && d.Unacknowledged >= 0 {
		err = errs.New(errs.ErrProcFailed, "rank %d failed, and not every survivor has acknowledged that with AckFailed; "+
			"or else it has entered Finalize, or could not make the communicator", d.Unacknowledged)
	}
	if c.IsInter() {
		return d.RemoteFlags, err
	}
	return d.LocalFlags, err
}

// noteCall has hang reports name a call until done is called.
func (c *Comm) noteCall(call calls.ID) (done func()) {
	c.core.Constructing.Store(new(call.String()))
	return func() { c.core.Constructing.Store(nil) }
}

// Crash makes this rank die as by SIGKILL, for tests, and does not return. Under [Run]
// the rank's communication stops and the calling goroutine exits; the rank's other
// goroutines find that every call fails, and what they return is ignored. Without
// mpi_ft_enable a death ends the job. On a nil communicator Crash does nothing.
func (c *Comm) Crash() {
	if !c.isNil() {
		c.rank.Crash()
	}
}
