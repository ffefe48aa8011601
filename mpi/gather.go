package mpi

import "github.com/mica-mpi/mica/framework/coll"

// Gather collects every rank's send in the root's recv, which is split evenly:
// block i comes from rank i. Only the root's recv is significant. With [InPlace]
// as its send, the root's own block is already there.
//
// On an intercommunicator the root passes [Root], the rest of its group
// [ProcNull], and the other group the root's rank.
func (c *Comm) Gather(send, recv Buffer, root int) error {
	return c.gather(coll.Blocking, send, recv, root).run()
}

// Igather is the nonblocking [Comm.Gather].
func (c *Comm) Igather(send, recv Buffer, root int) *Request {
	return c.gather(coll.Nonblocking, send, recv, root).start()
}

// GatherInit is the persistent [Comm.Gather].
func (c *Comm) GatherInit(send, recv Buffer, root int, info ...Info) (*Request, error) {
	return c.gather(coll.Persistent, send, recv, root).persist(info)
}

func (c *Comm) gather(form coll.Form, send, recv Buffer, root int) collectiveCall {
	k := c.begin(coll.Gather, form)
	if k.err == nil {
		k.err = c.fillGather(&k.args.Args, send, recv, root)
	}
	return k
}

func (c *Comm) fillGather(a *coll.Args, send, recv Buffer, root int) error {
	role, err := c.setRoot(a, root)
	switch role {
	case notInvolved:
		return err
	case nonRoot:
		c.setSharedBytes(a, send.Len())
		return c.setSend(a, send)
	case remoteRoot:
		a.Recv = recv
		_, err = c.blockBytes(recvSide, recv, len(c.peers))
		return err
	default:
		return c.fillAllgather(a, send, recv)
	}
}

// Gatherv is a [Comm.Gather] in which each rank's block has its own size and
// place. What lies between the blocks is left alone.
func (c *Comm) Gatherv(send Buffer, recv Blocks, root int) error {
	return c.gatherv(coll.Blocking, send, &recv, root).run()
}

// Igatherv is the nonblocking [Comm.Gatherv].
func (c *Comm) Igatherv(send Buffer, recv Blocks, root int) *Request {
	return c.gatherv(coll.Nonblocking, send, &recv, root).start()
}

// GathervInit is the persistent [Comm.Gatherv].
func (c *Comm) GathervInit(send Buffer, recv Blocks, root int, info ...Info) (*Request, error) {
	return c.gatherv(coll.Persistent, send, &recv, root).persist(info)
}

func (c *Comm) gatherv(form coll.Form, send Buffer, recv *Blocks, root int) collectiveCall {
	k := c.begin(coll.Gatherv, form)
	if k.err == nil {
		k.err = c.fillGatherv(&k.args.Args, send, recv, root)
	}
	return k
}

func (c *Comm) fillGatherv(a *coll.Args, send Buffer, recv *Blocks, root int) error {
	role, err := c.setRoot(a, root)
	switch role {
	case notInvolved:
		return err
	case nonRoot:
		return c.setSend(a, send)
	case remoteRoot:
		return c.setBlocks(recvSide, &a.RecvBlocks, recv, len(c.peers))
	default:
		return c.fillUnevenGather(a, send, recv)
	}
}

// Allgather collects every rank's send in every rank's recv, which is split
// evenly: block i comes from rank i, of the other group on an intercommunicator.
// With [InPlace] as send, a rank's own block is already there.
func (c *Comm) Allgather(send, recv Buffer) error {
	return c.allgather(coll.Blocking, send, recv).run()
}

// Iallgather is the nonblocking [Comm.Allgather].
func (c *Comm) Iallgather(send, recv Buffer) *Request {
	return c.allgather(coll.Nonblocking, send, recv).start()
}

// AllgatherInit is the persistent [Comm.Allgather].
func (c *Comm) AllgatherInit(send, recv Buffer, info ...Info) (*Request, error) {
	return c.allgather(coll.Persistent, send, recv).persist(info)
}

func (c *Comm) allgather(form coll.Form, send, recv Buffer) collectiveCall {
	k := c.begin(coll.Allgather, form)
	if k.err == nil {
		k.err = c.fillAllgather(&k.args.Args, send, recv)
	}
	return k
}

func (c *Comm) fillAllgather(a *coll.Args, send, recv Buffer) error {
	blockBytes, err := c.blockBytes(recvSide, recv, len(c.peers))
	if err != nil {
		return err
	}
	a.Recv = recv
	if !c.IsInter() {
		a.Bytes = blockBytes
		if a.InPlace = send.IsInPlace(); a.InPlace {
			return nil
		}
	}
	if err := c.setSend(a, send); err != nil {
		return err
	}
	if err := c.checkDisjoint(send, recv); err != nil || c.IsInter() {
		return err
	}
	return c.matchSides(send, send.Len(), recv, blockBytes)
}

// Allgatherv is an [Comm.Allgather] in which each rank's block has its own size
// and place. What lies between the blocks is left alone.
func (c *Comm) Allgatherv(send Buffer, recv Blocks) error {
	return c.allgatherv(coll.Blocking, send, &recv).run()
}

// Iallgatherv is the nonblocking [Comm.Allgatherv].
func (c *Comm) Iallgatherv(send Buffer, recv Blocks) *Request {
	return c.allgatherv(coll.Nonblocking, send, &recv).start()
}

// AllgathervInit is the persistent [Comm.Allgatherv].
func (c *Comm) AllgathervInit(send Buffer, recv Blocks, info ...Info) (*Request, error) {
	return c.allgatherv(coll.Persistent, send, &recv).persist(info)
}

func (c *Comm) allgatherv(form coll.Form, send Buffer, recv *Blocks) collectiveCall {
	k := c.begin(coll.Allgatherv, form)
	if k.err == nil {
		k.err = c.fillAllgatherv(&k.args.Args, send, recv)
	}
	return k
}

func (c *Comm) fillAllgatherv(a *coll.Args, send Buffer, recv *Blocks) error {
	if err := c.fillUnevenGather(a, send, recv); err != nil {
		return err
	}
	total := 0
	for _, block := range a.RecvBlocks {
		total += block.Len()
	}
	c.setSharedBytes(a, total)
	return nil
}

// fillUnevenGather is for a rank that sends one block and receives uneven ones.
func (c *Comm) fillUnevenGather(a *coll.Args, send Buffer, recv *Blocks) error {
	if err := c.setBlocks(recvSide, &a.RecvBlocks, recv, len(c.peers)); err != nil {
		return err
	}
	if a.InPlace = send.IsInPlace() && !c.IsInter(); a.InPlace {
		return nil
	}
	if err := c.setSend(a, send); err != nil {
		return err
	}
	if err := c.checkDisjointFromBlocks(send, a.RecvBlocks, recvSide); err != nil || c.IsInter() {
		return err
	}
	return c.matchWhole(send, a.RecvBlocks[c.core.Rank])
}
