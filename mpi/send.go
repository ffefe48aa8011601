package mpi

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Send sends b to dest, and returns when b may be changed again. That may be
// before the matching receive is posted or, for a large message or a receiver
// that is far behind, only after. Tags run from 0 to 2^31-1. Messages from one
// goroutine to one rank are matched in the order sent.
func (c *Comm) Send(b Buffer, dest, tag int) error {
	return c.standardSend(b, dest, tag)
}

// Ssend is a Send that returns only once a receive has matched it.
func (c *Comm) Ssend(b Buffer, dest, tag int) error {
	return c.send(calls.Ssend, match.SynchronousSend, b, dest, tag)
}

// Rsend is a Send that promises that the receive is already posted. If it is not,
// the message is delivered all the same, and the receiver logs a warning once.
func (c *Comm) Rsend(b Buffer, dest, tag int) error {
	return c.send(calls.Rsend, match.ReadySend, b, dest, tag)
}

// Bsend is a Send that copies b and never waits for the receiver. It fails with
// [ErrBuffer] if the copies not yet delivered would exceed mpi_bsend_limit.
func (c *Comm) Bsend(b Buffer, dest, tag int) error {
	return c.send(calls.Bsend, match.BufferedSend, b, dest, tag)
}

// Isend starts a [Comm.Send]. The request owns b until it completes.
func (c *Comm) Isend(b Buffer, dest, tag int) *Request {
	return c.start(calls.Isend, match.Send, b, dest, tag)
}

// Issend starts a [Comm.Ssend].
func (c *Comm) Issend(b Buffer, dest, tag int) *Request {
	return c.start(calls.Issend, match.SynchronousSend, b, dest, tag)
}

// Irsend starts a [Comm.Rsend].
func (c *Comm) Irsend(b Buffer, dest, tag int) *Request {
	return c.start(calls.Irsend, match.ReadySend, b, dest, tag)
}

// Ibsend is [Comm.Bsend] with a request, which is complete at once.
func (c *Comm) Ibsend(b Buffer, dest, tag int) *Request {
	return c.startPlain(calls.Ibsend, match.BufferedSend, b, dest, tag)
}

// SendInit returns an inactive request whose every Start is an [Comm.Isend] of
// b's memory.
func (c *Comm) SendInit(b Buffer, dest, tag int) (*Request, error) {
	return c.persist(calls.SendInit, match.Send, b, dest, tag)
}

// SsendInit is [Comm.SendInit] for synchronous sends.
func (c *Comm) SsendInit(b Buffer, dest, tag int) (*Request, error) {
	return c.persist(calls.SsendInit, match.SynchronousSend, b, dest, tag)
}

// RsendInit is [Comm.SendInit] for ready sends.
func (c *Comm) RsendInit(b Buffer, dest, tag int) (*Request, error) {
	return c.persist(calls.RsendInit, match.ReadySend, b, dest, tag)
}

// BsendInit is [Comm.SendInit] for buffered sends.
func (c *Comm) BsendInit(b Buffer, dest, tag int) (*Request, error) {
	return c.persist(calls.BsendInit, match.BufferedSend, b, dest, tag)
}

func (c *Comm) send(call calls.ID, kind match.Kind, b Buffer, dest, tag int) error {
	var p match.Post
	err := c.prepare(&p, call, kind, b, dest, tag)
	switch {
	case err != nil || p.Peer == ProcNull:
	case kind == match.BufferedSend:
		err = c.sendBuffered(&p)
	default:
		_, err = c.rank.Matcher.Perform(&p)
	}
	return c.wrap(call, err)
}

// overheadBytes charges each buffered message for its bookkeeping, so that empty ones count.
const overheadBytes = 512

// sendBuffered starts sending a copy of p's data, for which nobody waits.
func (c *Comm) sendBuffered(p *match.Post) error {
	s := c.session
	if err := s.rank.Interrupted(); err != nil {
		return err
	}
	bytes, limit := int64(p.Data.Bytes), int64(s.rank.Core.BsendLimit.Get())
	if held := s.bufferedBytes.Add(bytes+overheadBytes) - bytes - overheadBytes; held+bytes > limit {
		s.bufferedBytes.Add(-bytes - overheadBytes)
		return errs.New(errs.ErrBuffer, "%d bytes on top of the %d that earlier buffered sends hold would exceed mpi_bsend_limit=%d", bytes, held, limit)
	}
	b := &bufferedSend{session: s, post: *p}
	b.post.Kind, b.post.Then, b.task.Run, b.record.Outcome = match.Send, &b.task, b.done, &b.outcome
	b.copy = copyOut(&b.post.Data)
	c.rank.Matcher.Start(&b.record, &b.post)
	return nil
}

// bufferedSend is a buffered send on its way.
type bufferedSend struct {
	session *Session
	post    match.Post
	copy    *packedCopy
	record  request.Record
	outcome request.Outcome
	task    progress.Task
}

func (b *bufferedSend) done() {
	s := b.session
	s.bufferedBytes.Add(-int64(b.post.Data.Bytes) - overheadBytes)
	if b.record.Err == nil {
		b.copy.release()
	} else if s.rank.Interrupted() == nil {
		s.rank.Logger.Warn("a buffered send was not delivered", "tag", b.post.Tag, "error", b.record.Err)
	}
}
