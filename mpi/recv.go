package mpi

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/bufcheck"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
)

// Recv receives into b the first message that matches source and tag, which may
// be AnySource and AnyTag. The message may be shorter than b. A longer one fills
// b and gives [ErrTruncate]; one of another basic type leaves b alone and gives
// [ErrType]. Either way the message is consumed.
func (c *Comm) Recv(b Buffer, source, tag int) (status Status, err error) {
	var p match.Post
	if err := c.prepare(&p, calls.Recv, match.Recv, b, source, tag); err != nil {
		return emptyStatus, c.wrap(calls.Recv, err)
	}
	if p.Peer == ProcNull {
		return procNullStatus, nil
	}
	if err := c.checkReceive(&p); err != nil {
		return emptyStatus, c.wrap(calls.Recv, err)
	}
	result, err := c.rank.Matcher.Perform(&p)
	status.set(result)
	err = c.wrap(calls.Recv, err)
	return status, err
}

// Irecv starts a [Comm.Recv]. The request owns b until it completes.
func (c *Comm) Irecv(b Buffer, source, tag int) *Request {
	return c.start(calls.Irecv, match.Recv, b, source, tag)
}

// RecvInit returns an inactive request whose every Start is an [Comm.Irecv] into
// b's memory.
func (c *Comm) RecvInit(b Buffer, source, tag int) (*Request, error) {
	return c.persist(calls.RecvInit, match.Recv, b, source, tag)
}

// Sendrecv sends and receives at once, so that a ring of them cannot deadlock.
// The two buffers must not overlap.
func (c *Comm) Sendrecv(send Buffer, dest, sendTag int, recv Buffer, source, recvTag int) (Status, error) {
	var s, r match.Post
	err := c.prepare(&s, calls.Sendrecv, match.Send, send, dest, sendTag)
	if err == nil {
		err = c.describe(&r, calls.Sendrecv, match.Recv, recv, source, recvTag)
	}
	if err == nil && c.session.paramCheck && dest != ProcNull && source != ProcNull && bufcheck.ExtentOf(send).Meets(bufcheck.ExtentOf(recv)) {
		err = errs.New(errs.ErrBuffer, "the send and receive buffers overlap; use SendrecvReplace")
	}
	if err != nil {
		return emptyStatus, c.wrap(calls.Sendrecv, err)
	}
	return c.exchange(calls.Sendrecv, &s, &r)
}

// SendrecvReplace sends b and receives into it.
func (c *Comm) SendrecvReplace(b Buffer, dest, sendTag, source, recvTag int) (Status, error) {
	var s, r match.Post
	err := c.prepare(&s, calls.SendrecvReplace, match.Send, b, dest, sendTag)
	if err == nil {
		err = c.describe(&r, calls.SendrecvReplace, match.Recv, b, source, recvTag)
	}
	if err != nil {
		return emptyStatus, c.wrap(calls.SendrecvReplace, err)
	}
	if dest != ProcNull && source != ProcNull {
		s.Data = datatype.Bytes(make([]byte, b.Len())).Span()
		datatype.Copy(s.Data, r.Data)
	}
	return c.exchange(calls.SendrecvReplace, &s, &r)
}

func (c *Comm) exchange(call calls.ID, send, recv *match.Post) (status Status, err error) {
	if err := c.checkReceive(recv); err != nil {
		return emptyStatus, c.wrap(call, err)
	}
	result := procNullResult
	switch matcher := c.rank.Matcher; {
	case send.Peer != ProcNull && recv.Peer != ProcNull:
		result, err = matcher.Exchange(send, recv)
	case send.Peer != ProcNull:
		_, err = matcher.Perform(send)
	case recv.Peer != ProcNull:
		result, err = matcher.Perform(recv)
	}
	status.set(result)
	return status, c.wrap(call, err)
}
