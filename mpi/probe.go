package mpi

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
)

// Probe waits for a message that a Recv with source and tag would get, and
// describes it without receiving it. Another goroutine may then receive it first:
// use [Comm.Mprobe] or [RecvSlice] where that can happen.
func (c *Comm) Probe(source, tag int) (Status, error) {
	_, status, _, err := c.find(calls.Probe, match.Probe, source, tag)
	return status, err
}

// Iprobe is a [Comm.Probe] that reports false instead of waiting.
func (c *Comm) Iprobe(source, tag int) (Status, bool, error) {
	_, status, ok, err := c.find(calls.Iprobe, match.Probe, source, tag)
	return status, ok, err
}

// Message is a message that a matched probe has set aside. No other receive can
// match it, and it must be received exactly once.
type Message struct {
	comm     *Comm
	found    match.Found // empty for ProcNull
	received atomic.Bool
}

// Mprobe is a [Comm.Probe] that also sets the message aside for the caller.
func (c *Comm) Mprobe(source, tag int) (*Message, Status, error) {
	return c.probe(calls.Mprobe, match.MatchedProbe, source, tag)
}

// Improbe is an [Comm.Mprobe] that returns a nil Message instead of waiting.
func (c *Comm) Improbe(source, tag int) (*Message, Status, error) {
	return c.probe(calls.Improbe, match.MatchedProbe, source, tag)
}

func (c *Comm) probe(call calls.ID, kind match.Kind, source, tag int) (*Message, Status, error) {
	found, status, ok, err := c.find(call, kind, source, tag)
	if !ok {
		return nil, status, err
	}
	return &Message{comm: c, found: found}, status, nil
}

// idleFinds spares a probe its allocation.
var idleFinds = sync.Pool{New: func() any { return new(match.Found) }}

func (c *Comm) find(call calls.ID, kind match.Kind, source, tag int) (found match.Found, status Status, ok bool, err error) {
	var p match.Post
	if err := c.prepare(&p, call, kind, Buffer{}, source, tag); err != nil {
		return found, emptyStatus, false, c.wrap(call, err)
	}
	if p.Peer == ProcNull {
		return found, procNullStatus, true, nil
	}
	p.Found, p.Immediate = idleFinds.Get().(*match.Found), call == calls.Iprobe || call == calls.Improbe
	if p.Immediate {
		c.core.Engine.PollOrYield()
	}
	result, err := c.rank.Matcher.Perform(&p)
	found, *p.Found = *p.Found, match.Found{}
	switch idleFinds.Put(p.Found); {
	case errors.Is(err, request.ErrNoMessage):
		return found, emptyStatus, false, nil
	case err != nil:
		return found, emptyStatus, false, c.wrap(call, err)
	}
	var whole bool
	if result.Count, whole = found.Signature.Count(result.Bytes); !whole {
		result.Count = Undefined
	}
	status.set(result)
	return found, status, true, nil
}

// Recv receives the message into b, on the terms of [Comm.Recv].
func (m *Message) Recv(b Buffer) (status Status, err error) { return m.recv(calls.Mrecv, b) }

func (m *Message) recv(call calls.ID, b Buffer) (status Status, err error) {
	var p match.Post
	if err := m.prepare(&p, call, b); err != nil {
		return emptyStatus, m.communicator().wrap(call, err)
	}
	if p.Peer == ProcNull {
		return procNullStatus, nil
	}
	result, err := m.comm.rank.Matcher.Perform(&p)
	status.set(result)
	return status, m.comm.wrap(call, err)
}

// Irecv starts a [Message.Recv].
func (m *Message) Irecv(b Buffer) *Request {
	var p match.Post
	if err := m.prepare(&p, calls.Imrecv, b); err != nil {
		return newRequest(m.communicator(), calls.Imrecv, nil).fail(err)
	}
	return m.comm.startPost(calls.Imrecv, &p)
}

// communicator returns nil for a nil or zero Message.
func (m *Message) communicator() *Comm {
	if m == nil {
		return nil
	}
	return m.comm
}

// prepare checks a receive of m, fills in p, and lets no other follow.
func (m *Message) prepare(p *match.Post, call calls.ID, b Buffer) error {
	if m.communicator() == nil {
		return errs.New(errs.ErrRequest, "the message is nil")
	}
	m.comm.count(call)
	source := ProcNull
	if p.Found = &m.found; m.found.Message != nil {
		source = AnySource
	}
	err := m.comm.describe(p, call, match.MatchedRecv, b, source, AnyTag)
	if err == nil {
		err = m.comm.checkReceive(p)
	}
	if err == nil && m.received.Swap(true) {
		err = errs.New(errs.ErrRequest, "the message has already been received")
	}
	return err
}
