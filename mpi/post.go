package mpi

import (
	"math"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/basic"
	"github.com/mica-mpi/mica/internal/calls"
	"github.com/mica-mpi/mica/internal/match"
)

// bufferedSend is a kind of post that never reaches the matcher as such.
const bufferedSend = match.Kind(math.MaxUint8)

// describe checks the arguments of a point-to-point call and fills in p. For
// ProcNull it sets p.Peer to ProcNull.
func (c *Comm) describe(p *match.Post, kind match.Kind, b Buffer, peer, tag int) error {
	if err := b.Err(); err != nil {
		return err
	}
	if b.IsInPlace() && c.session.paramCheck {
		return errs.New(errs.ErrArg, "InPlace is only for collectives")
	}
	p.Context, p.Kind, p.Data.Buffer, p.Data.Bytes = c.core.Context, kind, b, b.Len()
	sending := kind.IsSend() || kind == bufferedSend

	switch {
	case uint(peer) < uint(len(c.peers)):
		p.Peer, p.Source = c.peers[peer], int32(peer)
	case peer == ProcNull:
		p.Peer = ProcNull
	case sending:
		return errs.New(errs.ErrRank, "destination %d is outside [0, %d) and is not ProcNull", peer, len(c.peers))
	case peer == AnySource:
		p.Peer, p.Source = AnySource, AnySource
	default:
		return errs.New(errs.ErrRank, "source %d is outside [0, %d) and is not AnySource or ProcNull", peer, len(c.peers))
	}
	switch {
	case uint(tag) <= math.MaxInt32:
		p.Tag = int32(tag)
	case tag == AnyTag && !sending:
		p.Tag = AnyTag
	default:
		return errs.New(errs.ErrTag, "tag %d is outside [0, %d]", tag, math.MaxInt32)
	}
	if sending {
		p.Source, p.Signature = int32(c.core.Rank), basic.ContentOf(b.Type()).Signature(p.Data.Bytes)
		if kind == match.Send && c.session.syncSends {
			p.Kind = match.SynchronousSend
		}
	}
	return nil
}

// prepare is enter and then describe.
func (c *Comm) prepare(p *match.Post, call calls.ID, kind match.Kind, b Buffer, peer, tag int) error {
	if err := c.enter(call); err != nil {
		return err
	}
	return c.describe(p, kind, b, peer, tag)
}

// start makes the request of a nonblocking send or receive.
func (c *Comm) start(call calls.ID, kind match.Kind, b Buffer, peer, tag int) *Request {
	r := &Request{comm: c, call: call, role: roleOf(kind)}
	var p match.Post
	if err := c.prepare(&p, call, kind, b, peer, tag); err != nil {
		r.settle(err)
	} else {
		r.post(&p)
	}
	return r
}

// persist makes a persistent send or receive.
func (c *Comm) persist(call calls.ID, kind match.Kind, b Buffer, peer, tag int) (*Request, error) {
	p := new(match.Post)
	if err := c.prepare(p, call, kind, b, peer, tag); err != nil {
		return nil, c.wrap(call, err)
	}
	return newPersistent(c, call, roleOf(kind), &persistent{post: p}), nil
}

func roleOf(kind match.Kind) role {
	if kind == match.Recv {
		return receiving
	}
	return sending
}

// post starts the operation p as r.
func (r *Request) post(p *match.Post) {
	switch {
	case p.Peer == ProcNull:
		r.receipt.Result = procNullResult
		r.settle(nil)
	case p.Kind == bufferedSend:
		r.settle(r.comm.sendBuffered(p))
	case r.comm.session.ledger != nil:
		r.postChecked(r.comm.session.ledger, *p)
	default:
		r.comm.core.Matcher.Start(&r.receipt, p)
	}
}
