package mpi

import (
	"github.com/mica-mpi/mica/internal/calls"
	"github.com/mica-mpi/mica/internal/match"
)

// shortcut takes a communicator's Isends and Irecvs through its match.Port, at half
// the cost of Comm.start, their plain twin.
type shortcut struct {
	open         bool // no checking mode is on
	port         match.Port
	isend, irecv origin
	// sent is the outcome of every send that was over as it started.
	sent match.Outcome
}

func (s *shortcut) init(c *Comm) {
	s.open = c.session.ledger == nil && !c.session.syncSends
	s.port = c.core.Matcher.Port(c.core.Context, c.core.Rank, c.peers)
	s.isend = origin{comm: c, call: calls.Isend, role: sending}
	s.irecv = origin{comm: c, call: calls.Irecv, role: receiving}
}

func (c *Comm) hasShortcut() bool { return c != nil && c.shortcut.open && !c.isRetired() }

func (c *Comm) isend(b Buffer, dest, tag int) *Request {
	if !c.hasShortcut() || !c.engine.TryEnter() {
		return c.start(calls.Isend, match.Send, b, dest, tag)
	}
	c.rank.Calls.Add(calls.Isend)
	r := c.session.requests.Take()
	r.origin = &c.shortcut.isend
	if c.shortcut.port.Send(b, dest, tag) {
		r.receipt.Outcome = &c.shortcut.sent
		r.receipt.Event.Set()
	} else {
		r.startInside(match.Send, b, dest, tag)
	}
	c.engine.Leave()
	return r
}

func (c *Comm) irecv(b Buffer, source, tag int) *Request {
	if !c.hasShortcut() || !c.engine.TryEnter() {
		return c.start(calls.Irecv, match.Recv, b, source, tag)
	}
	c.rank.Calls.Add(calls.Irecv)
	r := c.session.requests.Take()
	r.origin = &c.shortcut.irecv
	if !c.shortcut.port.Receive(&r.receipt, b, source, tag) {
		r.startInside(match.Recv, b, source, tag)
	}
	c.engine.Leave()
	return r
}

// startInside starts what the port has declined.
func (r *Request) startInside(kind match.Kind, b Buffer, peer, tag int) {
	matcher := r.comm.core.Matcher
	r.receipt.Outcome = matcher.NewOutcome()
	var p match.Post
	switch err := r.comm.describe(&p, kind, b, peer, tag); {
	case err != nil:
		r.settle(err)
	case p.Peer == ProcNull:
		r.post(&p)
	default:
		matcher.StartInside(&r.receipt, &p)
	}
}
