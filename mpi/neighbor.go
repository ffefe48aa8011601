package mpi

import (
	"cmp"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
)

// NeighborAllgather sends send to each destination in c's topology, and receives
// block i of recv, which is split evenly, from source i. [Comm.Neighbors] gives
// both lists. The block of a [ProcNull] source is left alone, and a side with no
// neighbors is ignored. There is no in-place form.
func (c *Comm) NeighborAllgather(send, recv Buffer) error {
	return c.neighborAllgather(coll.Blocking, send, recv).run()
}

// IneighborAllgather is the nonblocking [Comm.NeighborAllgather].
func (c *Comm) IneighborAllgather(send, recv Buffer) *Request {
	return c.neighborAllgather(coll.Nonblocking, send, recv).start()
}

// NeighborAllgatherInit is the persistent [Comm.NeighborAllgather].
func (c *Comm) NeighborAllgatherInit(send, recv Buffer, info ...Info) (*Request, error) {
	return c.neighborAllgather(coll.Persistent, send, recv).persist(info)
}

func (c *Comm) neighborAllgather(form coll.Form, send, recv Buffer) collectiveCall {
	return c.beginAmongNeighbors(coll.NeighborAllgather, form, func(a *coll.Args, sources, dests []int) error {
		if err := cmp.Or(c.setSendAmong(a, send, dests), c.setEvenAmong(recvSide, &a.Recv, recv, sources)); err != nil {
			return err
		}
		return c.checkDisjoint(a.Send, a.Recv)
	})
}

// NeighborAllgatherv is a [Comm.NeighborAllgather] in which each source's block
// has its own size and place.
func (c *Comm) NeighborAllgatherv(send Buffer, recv Blocks) error {
	return c.neighborAllgatherv(coll.Blocking, send, &recv).run()
}

// IneighborAllgatherv is the nonblocking [Comm.NeighborAllgatherv].
func (c *Comm) IneighborAllgatherv(send Buffer, recv Blocks) *Request {
	return c.neighborAllgatherv(coll.Nonblocking, send, &recv).start()
}

// NeighborAllgathervInit is the persistent [Comm.NeighborAllgatherv].
func (c *Comm) NeighborAllgathervInit(send Buffer, recv Blocks, info ...Info) (*Request, error) {
	return c.neighborAllgatherv(coll.Persistent, send, &recv).persist(info)
}

func (c *Comm) neighborAllgatherv(form coll.Form, send Buffer, recv *Blocks) collectiveCall {
	return c.beginAmongNeighbors(coll.NeighborAllgatherv, form, func(a *coll.Args, sources, dests []int) error {
		if err := cmp.Or(c.setSendAmong(a, send, dests), c.setBlocksAmong(recvSide, &a.RecvBlocks, recv, sources)); err != nil {
			return err
		}
		return c.checkDisjointFromBlocks(a.Send, a.RecvBlocks, recvSide)
	})
}

// NeighborAlltoall is a [Comm.NeighborAllgather] that splits send evenly too, and
// sends block i to destination i.
//
// On a grid the neighbors come by dimension, -1 and then +1, and block s lands in
// the neighbor's block s^1, even where both neighbors are one rank. In a graph,
// repeated edges pair up in the order of the lists.
func (c *Comm) NeighborAlltoall(send, recv Buffer) error {
	return c.neighborAlltoall(coll.Blocking, send, recv).run()
}

// IneighborAlltoall is the nonblocking [Comm.NeighborAlltoall].
func (c *Comm) IneighborAlltoall(send, recv Buffer) *Request {
	return c.neighborAlltoall(coll.Nonblocking, send, recv).start()
}

// NeighborAlltoallInit is the persistent [Comm.NeighborAlltoall].
func (c *Comm) NeighborAlltoallInit(send, recv Buffer, info ...Info) (*Request, error) {
	return c.neighborAlltoall(coll.Persistent, send, recv).persist(info)
}

func (c *Comm) neighborAlltoall(form coll.Form, send, recv Buffer) collectiveCall {
	return c.beginAmongNeighbors(coll.NeighborAlltoall, form, func(a *coll.Args, sources, dests []int) error {
		if err := cmp.Or(c.setEvenAmong(sendSide, &a.Send, send, dests), c.setEvenAmong(recvSide, &a.Recv, recv, sources)); err != nil {
			return err
		}
		return c.checkDisjoint(a.Send, a.Recv)
	})
}

// NeighborAlltoallv is a [Comm.NeighborAlltoall] in which each block has its own
// size and place.
func (c *Comm) NeighborAlltoallv(send, recv Blocks) error {
	return c.neighborAlltoallv(coll.Blocking, &send, &recv).run()
}

// IneighborAlltoallv is the nonblocking [Comm.NeighborAlltoallv].
func (c *Comm) IneighborAlltoallv(send, recv Blocks) *Request {
	return c.neighborAlltoallv(coll.Nonblocking, &send, &recv).start()
}

// NeighborAlltoallvInit is the persistent [Comm.NeighborAlltoallv].
func (c *Comm) NeighborAlltoallvInit(send, recv Blocks, info ...Info) (*Request, error) {
	return c.neighborAlltoallv(coll.Persistent, &send, &recv).persist(info)
}

func (c *Comm) neighborAlltoallv(form coll.Form, send, recv *Blocks) collectiveCall {
	return c.beginAmongNeighbors(coll.NeighborAlltoallv, form, func(a *coll.Args, sources, dests []int) error {
		if err := cmp.Or(c.setBlocksAmong(sendSide, &a.SendBlocks, send, dests), c.setBlocksAmong(recvSide, &a.RecvBlocks, recv, sources)); err != nil {
			return err
		}
		return c.checkBlocksDisjoint(a.SendBlocks, a.RecvBlocks)
	})
}

// NeighborAlltoallw is a [Comm.NeighborAlltoall] with a buffer for each neighbor,
// such as the rows and columns of a halo. The buffer for a [ProcNull] neighbor is
// not significant.
func (c *Comm) NeighborAlltoallw(send, recv []Buffer) error {
	return c.neighborAlltoallw(coll.Blocking, send, recv).run()
}

// IneighborAlltoallw is the nonblocking [Comm.NeighborAlltoallw].
func (c *Comm) IneighborAlltoallw(send, recv []Buffer) *Request {
	return c.neighborAlltoallw(coll.Nonblocking, send, recv).start()
}

// NeighborAlltoallwInit is the persistent [Comm.NeighborAlltoallw].
func (c *Comm) NeighborAlltoallwInit(send, recv []Buffer, info ...Info) (*Request, error) {
	return c.neighborAlltoallw(coll.Persistent, send, recv).persist(info)
}

func (c *Comm) neighborAlltoallw(form coll.Form, send, recv []Buffer) collectiveCall {
	return c.beginAmongNeighbors(coll.NeighborAlltoallw, form, func(a *coll.Args, sources, dests []int) error {
		if err := cmp.Or(c.setBuffersAmong(sendSide, &a.SendBlocks, send, dests), c.setBuffersAmong(recvSide, &a.RecvBlocks, recv, sources)); err != nil {
			return err
		}
		return c.checkBlocksDisjoint(a.SendBlocks, a.RecvBlocks)
	})
}

// beginAmongNeighbors begins a call on a topology, whose arguments fill checks and records.
func (c *Comm) beginAmongNeighbors(op coll.Operation, form coll.Form, fill func(a *coll.Args, sources, dests []int) error) collectiveCall {
	k := c.begin(op, form)
	if k.err != nil {
		return k
	}
	var sources, dests []int
	if sources, dests, k.err = c.neighbors(); k.err == nil {
		k.err = fill(&k.args.Args, sources, dests)
	}
	return k
}

// neighbors returns the topology's own lists.
func (c *Comm) neighbors() (sources, dests []int, err error) {
	if err := c.needIntra(); err != nil {
		return nil, nil, err
	}
	if c.topology == nil {
		return nil, nil, errs.New(errs.ErrTopology, "%s has no topology; make one with CartCreate, GraphCreate or DistGraphCreate", c.Name())
	}
	return c.core.Topology.Sources, c.core.Topology.Destinations, nil
}

// setSendAmong is setSend for neighbors. Like the three below, it ignores a side
// that has none.
func (c *Comm) setSendAmong(a *coll.Args, b Buffer, dests []int) error {
	if len(dests) == 0 {
		return nil
	}
	return c.setSend(a, b)
}

// setEvenAmong checks and records a side with an even block for each neighbor.
func (c *Comm) setEvenAmong(s side, to *Buffer, b Buffer, neighbors []int) (err error) {
	if len(neighbors) > 0 {
		*to = b
		_, err = c.blockBytes(s, b, len(neighbors))
	}
	return err
}

// setBlocksAmong is setBlocks for neighbors. It empties the block of a ProcNull.
func (c *Comm) setBlocksAmong(s side, to *[]Buffer, blocks *Blocks, neighbors []int) error {
	if len(neighbors) == 0 {
		return nil
	}
	if err := c.setBlocks(s, to, blocks, len(neighbors)); err != nil {
		return err
	}
	for i, rank := range neighbors {
		if rank == ProcNull {
			(*to)[i] = Buffer{}
		}
	}
	return nil
}

// setBuffersAmong is setBuffers for neighbors.
func (c *Comm) setBuffersAmong(s side, to *[]Buffer, buffers []Buffer, neighbors []int) error {
	if len(neighbors) == 0 {
		return nil
	}
	return c.setBuffers(s, to, buffers, len(neighbors), neighbors)
}
