package mpi

import "github.com/mica-mpi/mica/framework/coll"

// Scatter splits the root's send evenly, and puts block i in rank i's recv. Only
// the root's send is significant. With [InPlace] as its recv, the root's own block
// stays where it is.
//
// On an intercommunicator the root passes [Root], the rest of its group
// [ProcNull], and the other group the root's rank.
func (c *Comm) Scatter(send, recv Buffer, root int) error {
	return c.scatter(coll.Blocking, send, recv, root).run()
}

// Iscatter is the nonblocking [Comm.Scatter].
func (c *Comm) Iscatter(send, recv Buffer, root int) *Request {
	return c.scatter(coll.Nonblocking, send, recv, root).start()
}

// ScatterInit is the persistent [Comm.Scatter].
func (c *Comm) ScatterInit(send, recv Buffer, root int, info ...Info) (*Request, error) {
	return c.scatter(coll.Persistent, send, recv, root).persist(info)
}

func (c *Comm) scatter(form coll.Form, send, recv Buffer, root int) collectiveCall {
	k := c.begin(coll.Scatter, form)
	if k.err == nil {
		k.err = c.fillScatter(&k.args.Args, send, recv, root)
	}
	return k
}

func (c *Comm) fillScatter(a *coll.Args, send, recv Buffer, root int) error {
	role, err := c.setRoot(a, root)
	if role == notInvolved {
		return err
	}
	if role == nonRoot {
		c.setSharedBytes(a, recv.Len())
		return c.setRecv(a, recv)
	}
	a.Send = send
	blockBytes, err := c.blockBytes(sendSide, send, len(c.peers))
	if err != nil || role == remoteRoot {
		return err
	}
	a.Bytes = blockBytes
	if a.InPlace = recv.IsInPlace(); a.InPlace {
		return nil
	}
	if err := c.setRecv(a, recv); err != nil {
		return err
	}
	if err := c.checkDisjoint(send, recv); err != nil {
		return err
	}
	return c.matchSides(send, blockBytes, recv, recv.Len())
}

// Scatterv is a [Comm.Scatter] in which each rank's block has its own size and
// place.
func (c *Comm) Scatterv(send Blocks, recv Buffer, root int) error {
	return c.scatterv(coll.Blocking, &send, recv, root).run()
}

// Iscatterv is the nonblocking [Comm.Scatterv].
func (c *Comm) Iscatterv(send Blocks, recv Buffer, root int) *Request {
	return c.scatterv(coll.Nonblocking, &send, recv, root).start()
}

// ScattervInit is the persistent [Comm.Scatterv].
func (c *Comm) ScattervInit(send Blocks, recv Buffer, root int, info ...Info) (*Request, error) {
	return c.scatterv(coll.Persistent, &send, recv, root).persist(info)
}

func (c *Comm) scatterv(form coll.Form, send *Blocks, recv Buffer, root int) collectiveCall {
	k := c.begin(coll.Scatterv, form)
	if k.err == nil {
		k.err = c.fillScatterv(&k.args.Args, send, recv, root)
	}
	return k
}

func (c *Comm) fillScatterv(a *coll.Args, send *Blocks, recv Buffer, root int) error {
	role, err := c.setRoot(a, root)
	if role == notInvolved {
		return err
	}
	if role == nonRoot {
		return c.setRecv(a, recv)
	}
	if err := c.setBlocks(sendSide, &a.SendBlocks, send, len(c.peers)); err != nil || role == remoteRoot {
		return err
	}
	if a.InPlace = recv.IsInPlace(); a.InPlace {
		return nil
	}
	if err := c.setRecv(a, recv); err != nil {
		return err
	}
	if err := c.checkDisjointFromBlocks(recv, a.SendBlocks, sendSide); err != nil {
		return err
	}
	return c.matchWhole(a.SendBlocks[root], recv)
}
