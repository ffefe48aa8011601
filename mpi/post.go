package mpi

import (
	"math"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// describe checks the arguments of a point-to-point call and fills in p. For
// ProcNull it sets p.Peer to ProcNull.
func (c *Comm) describe(p *match.Post, call calls.ID, kind match.Kind, b Buffer, peer, tag int) error {
	// Fast path: skip the full check for a plain buffer, a valid rank and a valid tag.
	if uint(peer) >= uint(len(c.peers)) || uint(tag) > math.MaxInt32 || b.Err() != nil || b.IsInPlace() || viewMismatch(b) != nil {
		if err := c.check(kind, b, peer, tag); err != nil {
			return err
		}
	}
	core := c.core
	p.Context, p.Source, p.Tag, p.Peer, p.Kind = core.Context, int32(peer), int32(tag), int32(peer), kind
	p.Function = uint8(call)
	if uint(peer) < uint(len(c.peers)) {
		p.Peer = c.peers[peer]
	}
	if kind.IsSend() {
		p.Source = int32(core.Rank)
		if kind == match.Send && c.session.syncSends {
			p.Kind = match.SynchronousSend
		}
	}
	p.Data.Buffer, p.Data.Bytes = b, b.Len()
	p.Signature = typesig.ContentOf(b.Type()).Signature(p.Data.Bytes)
	return nil
}

func (c *Comm) check(kind match.Kind, b Buffer, peer, tag int) error {
	if err := b.Err(); err != nil {
		return err
	}
	c.checkView(b)
	absent := uint(peer) >= uint(len(c.peers)) && peer != ProcNull
	switch {
	case b.IsInPlace() && c.session.paramCheck:
		return errs.New(errs.ErrArg, "InPlace is only for collectives")
	case absent && kind.IsSend():
		return errs.New(errs.ErrRank, "destination %d is outside [0, %d) and is not ProcNull", peer, len(c.peers))
	case absent && peer != AnySource:
		return errs.New(errs.ErrRank, "source %d is outside [0, %d) and is not AnySource or ProcNull", peer, len(c.peers))
	case uint(tag) > math.MaxInt32 && (tag != AnyTag || kind.IsSend()):
		return errs.New(errs.ErrTag, "tag %d is outside [0, %d]", tag, math.MaxInt32)
	}
	return nil
}

// prepare is enter and then describe.
func (c *Comm) prepare(p *match.Post, call calls.ID, kind match.Kind, b Buffer, peer, tag int) error {
	if err := c.enter(call); err != nil {
		return err
	}
	return c.describe(p, call, kind, b, peer, tag)
}

// startPlain makes the request of a nonblocking send or receive, without the fast path.
func (c *Comm) startPlain(call calls.ID, kind match.Kind, b Buffer, peer, tag int) *Request {
	var p match.Post
	if err := c.prepare(&p, call, kind, b, peer, tag); err != nil {
		return newRequest(c, call, nil).fail(err)
	}
	return c.startPost(call, &p)
}

func (c *Comm) startPost(call calls.ID, p *match.Post) (r *Request) {
	if checked := c.checkedMessage(call, p); checked != nil {
		r = startRequest(c, call, checked)
	} else {
		r = newRequest(c, call, c.rank.Matcher)
		_ = c.post(&r.record, p) // the request has the error too
	}
	r.fromAnySource = c.mayBePending(p)
	return r
}

// persist makes a persistent send or receive.
func (c *Comm) persist(call calls.ID, kind match.Kind, b Buffer, peer, tag int) (*Request, error) {
	m := &persistentMessage{comm: c}
	if err := c.prepare(&m.post, call, kind, b, peer, tag); err != nil {
		return nil, c.wrap(call, err)
	}
	operation := c.checkedMessage(call, &m.post)
	if operation == nil {
		m.Operation, operation = c.rank.Matcher, m
	}
	r := newPersistent(c, call, operation)
	r.fromAnySource = c.mayBePending(&m.post)
	return r, nil
}

// post starts the operation p, which reports to r. It returns the error of a buffered
// send that does not fit.
func (c *Comm) post(r *request.Record, p *match.Post) (err error) {
	switch {
	case p.Peer == ProcNull:
		c.skipProcNull(r, p.Kind)
	case p.Kind == match.BufferedSend:
		err = c.sendBuffered(p)
		c.rank.Requests.Settle(r, request.Nothing, err)
	default:
		c.rank.Matcher.Start(r, p)
	}
	return err
}

// skipProcNull completes an operation whose peer is ProcNull.
func (c *Comm) skipProcNull(r *request.Record, kind match.Kind) {
	result := procNullResult
	if kind.IsSend() {
		result = request.Nothing
	}
	c.rank.Requests.Settle(r, result, nil)
}
