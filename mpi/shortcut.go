package mpi

import (
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/supply"
)

// shortcut takes a communicator's Sends, Isends and Irecvs through its match.Port;
// Comm.send and Comm.start are their plain twins. It also has the parts that requests
// can share, which newRequest would allocate for each.
type shortcut struct {
	open         bool // no checking mode is on
	port         match.Port
	requests     supply.Supply[Request] // guarded by the engine
	isend, irecv origin
	collectives  []origin // by operation
	success      match.Outcome
}

func (s *shortcut) init(c *Comm) {
	s.open = c.session.ledger == nil && !c.session.syncSends
	s.port = c.core.Matcher.Port(c.core.Context, c.core.Rank, c.peers)
	s.isend = origin{comm: c, call: calls.Isend, role: sending}
	s.irecv = origin{comm: c, call: calls.Irecv, role: receiving}
	s.collectives = make([]origin, dispatch.OperationCount)
	for op := range coll.Operations() {
		s.collectives[op] = origin{comm: c, call: calls.Collective(op, coll.Nonblocking), role: collective}
	}
}

func (s *shortcut) collectiveRequest(op coll.Operation) *Request {
	return &Request{origin: &s.collectives[op], receipt: match.Receipt{Outcome: &s.success}}
}

func (c *Comm) hasShortcut() bool { return c != nil && c.shortcut.open && !c.isRetired() }

func (c *Comm) standardSend(b Buffer, dest, tag int) error {
	if !c.hasShortcut() || !c.engine.TryEnter() {
		return c.send(calls.Send, match.Send, b, dest, tag)
	}
	c.rank.Calls.Add(calls.Send)
	if c.shortcut.port.Send(b, dest, tag) {
		c.engine.Leave()
		return nil
	}
	var p match.Post
	err := c.describe(&p, match.Send, b, dest, tag)
	if err != nil || p.Peer == ProcNull {
		c.engine.Leave()
	} else {
		_, err = c.core.Matcher.PerformInside(&p)
	}
	return c.wrap(calls.Send, err)
}

func (c *Comm) isend(b Buffer, dest, tag int) *Request {
	if !c.hasShortcut() || !c.engine.TryEnter() {
		return c.start(calls.Isend, match.Send, b, dest, tag)
	}
	c.rank.Calls.Add(calls.Isend)
	r := c.shortcut.requests.Take()
	r.origin = &c.shortcut.isend
	if c.shortcut.port.Send(b, dest, tag) {
		r.receipt.Outcome = &c.shortcut.success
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
	r := c.shortcut.requests.Take()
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
