package mpi

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/extent"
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
	return c.sendrecv(calls.Sendrecv, send, dest, sendTag, recv, source, recvTag)
}

// SendrecvReplace sends b and receives into it.
func (c *Comm) SendrecvReplace(b Buffer, dest, sendTag, source, recvTag int) (Status, error) {
	return c.sendrecv(calls.SendrecvReplace, b, dest, sendTag, b, source, recvTag)
}

func (c *Comm) sendrecv(call calls.ID, send Buffer, dest, sendTag int, recv Buffer, source, recvTag int) (status Status, err error) {
	var s, r match.Post
	copied, err := c.prepareSendrecv(&s, &r, call, send, dest, sendTag, recv, source, recvTag)
	if err != nil {
		return emptyStatus, c.wrap(call, err)
	}
	result := procNullResult
	switch matcher := c.rank.Matcher; {
	case dest != ProcNull && source != ProcNull:
		result, err = matcher.Exchange(&s, &r)
	case dest != ProcNull:
		_, err = matcher.Perform(&s)
	case source != ProcNull:
		result, err = matcher.Perform(&r)
	}
	if copied != nil && err == nil {
		copied.release()
	}
	status.set(result)
	return status, c.wrap(call, err)
}

// prepareSendrecv is prepare for both halves. If the receive replaces what is sent, s gets a copy.
func (c *Comm) prepareSendrecv(s, r *match.Post, call calls.ID, send Buffer, dest, sendTag int, recv Buffer, source, recvTag int) (copied *packedCopy, err error) {
	if err = c.prepare(s, call, match.Send, send, dest, sendTag); err == nil {
		err = c.describe(r, call, match.Recv, recv, source, recvTag)
	}
	switch {
	case err != nil || dest == ProcNull || source == ProcNull:
	case call == calls.SendrecvReplace || call == calls.IsendrecvReplace:
		copied = copyOut(&s.Data)
	case c.session.paramCheck && extent.Of(send).Meets(extent.Of(recv)):
		err = errs.New(errs.ErrBuffer, "the send and receive buffers overlap; use SendrecvReplace")
	}
	if err == nil {
		err = c.checkReceive(r)
	}
	return copied, err
}
