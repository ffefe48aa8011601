package mpi

import (
	"math"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/typesig"
)

// describe checks the arguments of a point-to-point call and fills in p. For
// ProcNull it sets p.Peer to ProcNull.
func (c *Comm) describe(p *match.Post, kind match.Kind, b Buffer, peer, tag int) error {
	// Finding nothing unusual is quicker than finding nothing wrong.
	if uint(peer) >= uint(len(c.peers)) || uint(tag) > math.MaxInt32 || b.Err() != nil || b.IsInPlace() {
		if err := c.check(kind, b, peer, tag); err != nil {
			return err
		}
	}
	core := c.core.Comm
	p.Context, p.Source, p.Tag, p.Peer, p.Kind = core.Context, int32(peer), int32(tag), int32(peer), kind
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
	return c.describe(p, kind, b, peer, tag)
}

// start makes the request of a nonblocking send or receive.
func (c *Comm) start(call calls.ID, kind match.Kind, b Buffer, peer, tag int) *Request {
	r := newRequest(c, call, roleOf(kind))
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
	case p.Kind == match.BufferedSend:
		r.settle(r.comm.sendBuffered(p))
	case r.comm.session.ledger != nil:
		r.postChecked(r.comm.session.ledger, *p)
	default:
		r.comm.core.Matcher.Start(&r.receipt, p)
	}
}
