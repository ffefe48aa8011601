package mpi

import (
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
)

// This file puts operations under mpi_check_buffers. Without it, each function
// changes nothing.

// checkReceive refuses a blocking receive into memory that a request owns.
func (c *Comm) checkReceive(recv *match.Post) error {
	if c.session.buffers == nil || recv.Peer == ProcNull {
		return nil
	}
	return c.session.buffers.CheckReceive(recv.Data.Buffer)
}

// checkCollective is checkReceive for a blocking collective, if buffers are checked.
func (c *Comm) checkCollective(a *coll.Args) error {
	return c.session.buffers.CheckCollective(a, c.isRootOf(a))
}

func (c *Comm) isRootOf(a *coll.Args) bool {
	return a.Root == Root || a.Root == c.Rank() && !c.IsInter()
}

// checkedMessage returns the operation p with its buffers checked, or nil if it needs none.
func (c *Comm) checkedMessage(call calls.ID, p *match.Post) request.Startable {
	if c.session.buffers == nil || p.Peer == ProcNull || p.Kind == match.BufferedSend {
		return nil
	}
	return c.session.buffers.Message(call, c.rank.Matcher, p)
}

// checked returns op, the operation of k, with its buffers checked. refused is called for each
// Start that the check stops.
func (k collectiveCall) checked(op request.Startable, refused func()) request.Startable {
	c, a := k.comm, &k.args.Args
	if c.session.buffers == nil {
		return op
	}
	return c.session.buffers.Collective(k.args.ID(), a, c.isRootOf(a), op, refused)
}
