package mpi

import (
	"fmt"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/session"
)

// Special ranks and tags. They are far from -1, so that a miscomputed rank is an
// error and not a wildcard.
const (
	// AnySource lets a receive or probe match a message from any rank.
	AnySource = match.AnySource
	// AnyTag lets a receive or probe match a message with any tag.
	AnyTag = match.AnyTag
	// ProcNull is a peer with which communication succeeds at once and does nothing.
	ProcNull = coll.ProcNull
	// Root is what the root of a collective passes on an intercommunicator.
	Root = coll.Root
	// Undefined stands for a count, index, rank or color that has no value.
	Undefined = request.Undefined
)

// Info sets coll parameters, by name, for one communicator or one persistent
// request alone, and osc parameters for one window. It is not inherited.
// Every rank must pass the same. Where a call is given several, the later wins; an
// unknown name or a bad value is [ErrArg].
type Info map[string]string

// Comm is a communicator: a group of ranks, or two for an intercommunicator, whose
// messages mix with no others. Any goroutine may use it, but its collectives and
// constructors must come in one order on every rank: see the package comment.
//
// A constructor returns nil on a rank that it leaves out. On a nil or freed Comm,
// every call that can fail gives [ErrComm].
type Comm struct {
	session *Session
	core    *comm.Comm
	table   *dispatch.Table
	// peers are the world ranks of the group that point to point addresses.
	peers []int32
	freed atomic.Bool

	// rank and engine are the session's, a pointer nearer.
	rank   *session.Session
	engine *progress.Engine
	fast   fastPath
	// resumeAt is where WaitAny and TestAny go on searching a long list. Any value is correct.
	resumeAt atomic.Int64

	topology *topology // nil if there is none
}

func (s *Session) newComm(table *dispatch.Table) *Comm {
	c := new(Comm)
	c.init(s, table)
	return c
}

func (c *Comm) init(s *Session, table *dispatch.Table) {
	core := table.Comm
	c.session, c.core, c.table, c.peers, c.rank, c.engine = s, core, table, core.Local, s.rank, core.Engine
	if len(core.Remote) > 0 {
		c.peers = core.Remote
	}
	if c.fast.init(c); core.Failures != nil {
		c.closeGateOnRevoke()
	}
}

var errNilComm = errs.New(errs.ErrComm, "the communicator is nil")

func (c *Comm) isNil() bool { return c == nil || c.core == nil }

// enter counts a call that communicates, and says why c cannot serve it, if so.
func (c *Comm) enter(call calls.ID) error {
	if c.count(call); c.isFast() {
		return nil
	}
	return c.whyNoCommunication()
}

// whyNoCommunication returns nil if c can communicate.
func (c *Comm) whyNoCommunication() error {
	if err := c.whyUnusable(); err != nil {
		return err
	}
	return c.core.Failures.Revocation()
}

func (c *Comm) count(call calls.ID) {
	if !c.isNil() {
		c.rank.Calls.Add(call)
	}
}

// whyUnusable returns nil if c can serve a call.
func (c *Comm) whyUnusable() error {
	switch {
	case c.isNil():
		return errNilComm
	case c.rank.Finalized():
		return session.ErrFinalized
	case c.freed.Load():
		return errs.New(errs.ErrComm, "communicator %s has been freed", c.core.Name())
	}
	return nil
}

// Rank returns this rank's number in its group, or Undefined if c is nil.
func (c *Comm) Rank() int {
	if c.isNil() {
		return Undefined
	}
	return c.core.Rank
}

// Size returns the number of ranks in this rank's group, or 0 if c is nil.
func (c *Comm) Size() int {
	if c.isNil() {
		return 0
	}
	return len(c.core.Local)
}

// RemoteSize returns the size of an intercommunicator's other group, or else 0.
func (c *Comm) RemoteSize() int {
	if c.isNil() {
		return 0
	}
	return len(c.core.Remote)
}

// IsInter reports whether c is an intercommunicator.
func (c *Comm) IsInter() bool { return c.RemoteSize() > 0 }

// Name returns the name by which errors, logs and hang reports know c.
func (c *Comm) Name() string {
	if c.isNil() {
		return ""
	}
	return c.core.Name()
}

// SetName changes c's name on this rank.
func (c *Comm) SetName(name string) {
	if !c.isNil() {
		c.core.SetName(name)
	}
}

// Session returns the session that c belongs to, or nil if c is nil.
func (c *Comm) Session() *Session {
	if c.isNil() {
		return nil
	}
	return c.session
}

// Provider returns the component that serves a slot, such as "bcast",
// "iallreduce" or "neighbor_alltoallw_init", or "" if none does.
func (c *Comm) Provider(slot string) string {
	op, form, ok := dispatch.ParseSlot(slot)
	if !ok || c.isNil() {
		return ""
	}
	return c.table.Provider(op, form)
}

// Algorithm returns the algorithm that a slot's provider would run for a buffer,
// or one rank's block, of that many bytes, with a commutative operator on
// float64. For Allgatherv and ReduceScatter, bytes is the sum of the blocks. It
// returns "" if the provider does not say.
func (c *Comm) Algorithm(slot string, bytes int) string {
	op, form, ok := dispatch.ParseSlot(slot)
	if !ok || c.isNil() || bytes < 0 {
		return ""
	}
	return c.table.Algorithm(op, form, bytes)
}

// Transport returns the name of the btl that reaches peer, such as "shm" or "tcp",
// or "" if none does. On an intercommunicator peer is in the other group.
func (c *Comm) Transport(peer int) string {
	if c.isNil() || uint(peer) >= uint(len(c.peers)) {
		return ""
	}
	return c.session.rank.Transport(int(c.peers[peer]))
}

// Free gives up c without waiting for the other ranks. Pending operations finish
// normally, and its persistent requests stay usable. A communicator that is never
// freed lasts until Finalize; the world and self communicators cannot be freed.
func (c *Comm) Free() error {
	c.count(calls.Free)
	err := c.whyUnusable()
	switch {
	case err != nil:
	case c == c.session.world || c == c.session.self:
		err = errs.New(errs.ErrComm, "communicator %s lasts as long as the session", c.Name())
	case !c.freed.Swap(true):
		c.fast.open.Store(false)
		c.core.Release()
	}
	return c.wrap(calls.Free, err)
}

// Abort ends the whole job, and does not return. The launcher exits with code, or
// with 1 if code's low byte is 0. Under [Run] the calling goroutine exits, and Run
// returns an error. On a nil communicator Abort does nothing.
func (c *Comm) Abort(code int) {
	if c.isNil() {
		return
	}
	c.session.rank.Calls.Add(calls.Abort)
	c.session.rank.Abort(code, fmt.Errorf("mpi: Abort on rank %d with code %d", c.session.world.Rank(), code))
}
