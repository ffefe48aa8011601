package ulfm

import (
	"errors"
	"slices"
	"weak"

	"github.com/mica-mpi/mica/errs"
)

var errRevoked = errs.New(errs.ErrRevoked, "the communicator has been revoked")

// ErrNeverMade is the error of a communicator that is revoked by its origin.
var ErrNeverMade = errs.New(errs.ErrRevoked, "the communicator has been revoked, since its constructor failed on another rank")

// IsFailure reports whether a death or a revocation is behind err.
func IsFailure(err error) bool {
	return errors.Is(err, errs.ErrProcFailed) || errors.Is(err, errs.ErrRevoked)
}

// Revoke revokes c here, and soon on every member.
func (c *Comm) Revoke() { c.layer.Revoke(c.id) }

// Revoke revokes whatever id names.
func (l *Layer) Revoke(id ID) {
	l.engine.Do(func() {
		l.revoke(id)
		l.spread()
	})
}

// RevokedByPeer implements match.Survivor.
func (l *Layer) RevokedByPeer(context uint64) {
	if c := l.byContext[context].Value(); c != nil && c.Revocation() == nil {
		l.revoke(c.id)
		l.deferAfterLoss()
	}
}

func (l *Layer) revoke(id ID) {
	if l.revoked[id] {
		return
	}
	l.revoked[id], l.fresh.revoked = true, append(l.fresh.revoked, id)
	if c := l.byID[id].Value(); c != nil {
		c.revoke(id)
	}
}

// revokeBy has c revoked when id is, or at once if it has been.
func (c *Comm) revokeBy(id ID) {
	if c.layer.byID[id] = weak.Make(c); c.layer.revoked[id] {
		c.revoke(id)
	}
}

func (c *Comm) revoke(id ID) {
	if c.Revocation() != nil {
		return
	}
	cause := errRevoked
	if id != c.id {
		cause = ErrNeverMade
	}
	// The listeners come first, so that whoever sees c revoked finds its calls refused.
	for _, f := range slices.Clone(c.onRevoke) {
		(*f)(cause)
	}
	c.onRevoke = nil
	c.revocation.Store(&cause)
	c.layer.matcher.Revoke(c.context, cause)
}

// Revocation returns the error of a call on c if it is revoked, and otherwise nil. c may be
// nil. It may be called anywhere.
func (c *Comm) Revocation() error {
	if c != nil {
		if cause := c.revocation.Load(); cause != nil {
			return *cause
		}
	}
	return nil
}

// OnRevoke has f called when c is revoked, or at once if it has been, unless remove is
// called first. All three run inside the engine.
func (c *Comm) OnRevoke(f func(cause error)) (remove func()) {
	if cause := c.Revocation(); cause != nil {
		f(cause)
	} else {
		c.onRevoke = append(c.onRevoke, &f)
	}
	return func() {
		c.onRevoke = slices.DeleteFunc(c.onRevoke, func(other *func(error)) bool { return other == &f })
	}
}

// RevokeWith has c revoked when parent is, unless remove is called first. Both run inside the engine.
func (c *Comm) RevokeWith(parent *Comm) (remove func()) {
	return parent.OnRevoke(func(error) {
		c.layer.revoke(c.id)
		c.layer.deferAfterLoss()
	})
}

// NextOrigin names what c's next constructor makes. A rank on which that fails revokes it,
// or the others would wait for that rank in their new communicator.
func (c *Comm) NextOrigin() ID { return hashID(uint64(c.id), c.constructed.Add(1)) }
