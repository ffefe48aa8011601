package mpi

import (
	"github.com/mica-mpi/mica/framework/coll"
)

// Alltoall splits both buffers evenly, and puts block j of rank i's send in block
// i of rank j's recv. On an intercommunicator i and j are in different groups.
// With [InPlace] as send, or the same buffer twice, recv's blocks are sent and
// then replaced.
func (c *Comm) Alltoall(send, recv Buffer) error {
	return c.alltoall(coll.Blocking, send, recv).run()
}

// Ialltoall is the nonblocking [Comm.Alltoall].
func (c *Comm) Ialltoall(send, recv Buffer) *Request {
	return c.alltoall(coll.Nonblocking, send, recv).start()
}

// AlltoallInit is the persistent [Comm.Alltoall].
func (c *Comm) AlltoallInit(send, recv Buffer, info ...Info) (*Request, error) {
	return c.alltoall(coll.Persistent, send, recv).persist(info)
}

func (c *Comm) alltoall(form coll.Form, send, recv Buffer) collectiveCall {
	k := c.begin(coll.Alltoall, form)
	if k.err == nil {
		k.err = c.fillAlltoall(&k.args.Args, send, recv)
	}
	return k
}

func (c *Comm) fillAlltoall(a *coll.Args, send, recv Buffer) error {
	recvBytes, err := c.blockBytes(recvSide, recv, len(c.peers))
	if err != nil {
		return err
	}
	a.Recv = recv
	if !c.IsInter() {
		a.Bytes = recvBytes
		if a.InPlace = send.IsInPlace() || send.Same(recv); a.InPlace {
			return nil
		}
	}
	a.Send = send
	sendBytes, err := c.blockBytes(sendSide, send, len(c.peers))
	if err != nil {
		return err
	}
	if err := c.checkDisjoint(send, recv); err != nil || c.IsInter() {
		return err
	}
	return c.matchSides(send, sendBytes, recv, recvBytes)
}

// Alltoallv is an [Comm.Alltoall] in which each block has its own size and place.
// In place, send is InPlace.Blocks(nil, nil), and each pair of ranks swaps equal
// amounts.
func (c *Comm) Alltoallv(send, recv Blocks) error {
	return c.alltoallv(coll.Blocking, &send, &recv).run()
}

// Ialltoallv is the nonblocking [Comm.Alltoallv].
func (c *Comm) Ialltoallv(send, recv Blocks) *Request {
	return c.alltoallv(coll.Nonblocking, &send, &recv).start()
}

// AlltoallvInit is the persistent [Comm.Alltoallv].
func (c *Comm) AlltoallvInit(send, recv Blocks, info ...Info) (*Request, error) {
	return c.alltoallv(coll.Persistent, &send, &recv).persist(info)
}

func (c *Comm) alltoallv(form coll.Form, send, recv *Blocks) collectiveCall {
	k := c.begin(coll.Alltoallv, form)
	if k.err == nil {
		k.err = c.fillAlltoallv(&k.args.Args, send, recv)
	}
	return k
}

func (c *Comm) fillAlltoallv(a *coll.Args, send, recv *Blocks) error {
	if err := c.setBlocks(recvSide, &a.RecvBlocks, recv, len(c.peers)); err != nil {
		return err
	}
	if a.InPlace = blocksInPlace(send) && !c.IsInter(); a.InPlace {
		return nil
	}
	if err := c.setBlocks(sendSide, &a.SendBlocks, send, len(c.peers)); err != nil {
		return err
	}
	return c.matchBlocks(a)
}

// Alltoallw is an [Comm.Alltoallv] with a buffer for each peer, so that each block
// has its own type too. In place, send is []Buffer{InPlace}.
func (c *Comm) Alltoallw(send, recv []Buffer) error {
	return c.alltoallw(coll.Blocking, send, recv).run()
}

// Ialltoallw is the nonblocking [Comm.Alltoallw].
func (c *Comm) Ialltoallw(send, recv []Buffer) *Request {
	return c.alltoallw(coll.Nonblocking, send, recv).start()
}

// AlltoallwInit is the persistent [Comm.Alltoallw].
func (c *Comm) AlltoallwInit(send, recv []Buffer, info ...Info) (*Request, error) {
	return c.alltoallw(coll.Persistent, send, recv).persist(info)
}

func (c *Comm) alltoallw(form coll.Form, send, recv []Buffer) collectiveCall {
	k := c.begin(coll.Alltoallw, form)
	if k.err == nil {
		k.err = c.fillAlltoallw(&k.args.Args, send, recv)
	}
	return k
}

func (c *Comm) fillAlltoallw(a *coll.Args, send, recv []Buffer) error {
	if err := c.setBuffers(recvSide, &a.RecvBlocks, recv, len(c.peers), nil); err != nil {
		return err
	}
	if a.InPlace = isInPlace(send) && !c.IsInter(); a.InPlace {
		return nil
	}
	if err := c.setBuffers(sendSide, &a.SendBlocks, send, len(c.peers), nil); err != nil {
		return err
	}
	return c.matchBlocks(a)
}

// matchBlocks checks the sides of an uneven exchange against each other.
func (c *Comm) matchBlocks(a *coll.Args) error {
	if err := c.checkBlocksDisjoint(a.SendBlocks, a.RecvBlocks); err != nil || c.IsInter() {
		return err
	}
	return c.matchWhole(a.SendBlocks[c.core.Rank], a.RecvBlocks[c.core.Rank])
}
