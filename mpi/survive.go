package mpi

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/ulfm"
)

// Survive runs step on c, on every rank of it. If a death or a revocation fails it on any
// rank, the survivors shrink and all run it again, even those on which it had succeeded,
// so it must be repeatable. A rank that dies before it has finished step, and that the
// survivors have not all acknowledged, has the same effect. Survive returns the
// communicator on which step succeeded everywhere, which is c if nothing failed.
//
// Any other error from step ends Survive on every rank, as does a failure with no death in
// the communicator and no revocation behind it. The rank whose step failed gets its own
// error, and the others one that quotes it. On the smaller side of a cut link the error is
// [ErrProcFailed]. With an error the communicator is nil.
//
// On a failure Survive revokes the communicator that step ran on, and frees it unless that
// is c. It needs mpi_ft_enable, or gives [ErrComm].
func Survive(c *Comm, step func(c *Comm) error) (*Comm, error) {
	if err := c.enterToRecover(calls.Survive); err != nil {
		return nil, c.wrap(calls.Survive, err)
	}
	if step == nil {
		step = func(*Comm) error { return c.wrap(calls.Survive, errs.New(errs.ErrArg, "step is nil")) }
	}
	for current := c; ; {
		again, err := current.attempt(step)
		if !again && err == nil {
			return current, nil
		}
		current.core.Failures.Revoke()
		var next *Comm
		if again {
			next, err = current.shrinkAs(calls.Survive, nil)
		}
		if current != c {
			_ = current.Free() // step may have done so
		}
		if current = next; err != nil {
			return nil, err
		}
	}
}

// attempt runs step once, and agrees with the other survivors on what follows.
func (c *Comm) attempt(step func(*Comm) error) (again bool, err error) {
	const succeeded = 1
	vote, own := ulfm.Vote{Flags: succeeded}, step(c)
	if own != nil {
		vote = ulfm.Vote{Objection: c.objectionTo(own)}
		c.core.Failures.Revoke()
	}
	defer c.noteCall(calls.Survive)()
	d, err := c.core.Failures.NextTurn(ulfm.ForSurvive).Agree(vote)
	switch {
	case err != nil:
		return false, c.wrap(calls.Survive, err)
	case d.Objection == nil || d.Objection.Minor && len(d.Lost) > 0:
		return d.LocalFlags&d.RemoteFlags&succeeded == 0 || d.Unacknowledged >= 0, nil
	case vote.Objection == nil || vote.Objection.Minor && !d.Objection.Minor:
		own = nil // it only follows from another rank's
	}
	return false, cmp.Or(own, c.wrap(calls.Survive, d.Objection.Err()))
}

// objectionTo returns nil for an error of step that c's revocation explains, and a minor
// objection for one that a death would.
func (c *Comm) objectionTo(err error) *ulfm.Objection {
	revoked := errors.Is(err, ErrRevoked)
	if revoked && c.core.Failures.Revocation() != nil {
		return nil
	}
	return &ulfm.Objection{
		Minor: revoked || errors.Is(err, ErrProcFailed) || errors.Is(err, ErrProcFailedPending),
		Class: errs.FailureCode(err), Text: fmt.Sprintf("the step failed on world rank %d: %v", c.rank.Job.Rank, err),
	}
}
