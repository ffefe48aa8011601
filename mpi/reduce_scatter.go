package mpi

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
)

// ReduceScatterBlock reduces every rank's send, splits the result evenly, and puts
// block i in rank i's recv. With [InPlace] as send, or the same buffer twice, recv
// holds the whole input, and the rank's block replaces its start; the rest is
// left as it was.
//
// On an intercommunicator each group shares out the reduction of the other's data,
// and send has Size times the elements of recv.
func (c *Comm) ReduceScatterBlock(send, recv Buffer, op *Op) error {
	return c.reduceScatterBlock(coll.Blocking, send, recv, op).run()
}

// IreduceScatterBlock is the nonblocking [Comm.ReduceScatterBlock].
func (c *Comm) IreduceScatterBlock(send, recv Buffer, op *Op) *Request {
	return c.reduceScatterBlock(coll.Nonblocking, send, recv, op).start()
}

// ReduceScatterBlockInit is the persistent [Comm.ReduceScatterBlock].
func (c *Comm) ReduceScatterBlockInit(send, recv Buffer, op *Op, info ...Info) (*Request, error) {
	return c.reduceScatterBlock(coll.Persistent, send, recv, op).persist(info)
}

func (c *Comm) reduceScatterBlock(form coll.Form, send, recv Buffer, op *Op) collectiveCall {
	k := c.begin(coll.ReduceScatterBlock, form)
	if k.err == nil {
		k.err = c.fillReduceScatterBlock(&k.args.Args, send, recv, op)
	}
	return k
}

func (c *Comm) fillReduceScatterBlock(a *coll.Args, send, recv Buffer, op *Op) error {
	input, err := c.setOperands(a, send, recv, op)
	if err != nil {
		return err
	}
	inputSide := sendSide
	if a.InPlace {
		inputSide = recvSide
	}
	blockBytes, err := c.blockBytes(inputSide, input, c.Size())
	c.setSharedBytes(a, blockBytes)
	if err != nil || a.InPlace {
		return err
	}
	return c.matchSides(send, blockBytes, recv, recv.Len())
}

// ReduceScatter is a [Comm.ReduceScatterBlock] in which rank i's block has
// counts[i] elements. The counts, one for each rank of this group, add up to the
// count of the input.
func (c *Comm) ReduceScatter(send, recv Buffer, counts []int, op *Op) error {
	return c.reduceScatter(coll.Blocking, send, recv, counts, op).run()
}

// IreduceScatter is the nonblocking [Comm.ReduceScatter].
func (c *Comm) IreduceScatter(send, recv Buffer, counts []int, op *Op) *Request {
	return c.reduceScatter(coll.Nonblocking, send, recv, counts, op).start()
}

// ReduceScatterInit is the persistent [Comm.ReduceScatter].
func (c *Comm) ReduceScatterInit(send, recv Buffer, counts []int, op *Op, info ...Info) (*Request, error) {
	return c.reduceScatter(coll.Persistent, send, recv, counts, op).persist(info)
}

func (c *Comm) reduceScatter(form coll.Form, send, recv Buffer, counts []int, op *Op) collectiveCall {
	k := c.begin(coll.ReduceScatter, form)
	if k.err == nil {
		k.err = c.fillReduceScatter(&k.args.Args, send, recv, counts, op)
	}
	return k
}

func (c *Comm) fillReduceScatter(a *coll.Args, send, recv Buffer, counts []int, op *Op) error {
	input, err := c.setOperands(a, send, recv, op)
	if err != nil {
		return err
	}
	if len(counts) != c.Size() {
		return errs.New(errs.ErrArg, "there are %d counts for %d ranks; give one for each", len(counts), c.Size())
	}
	left, elementBytes := input.Count(), input.Type().Size()
	for rank, count := range counts {
		switch {
		case count < 0:
			return errs.New(errs.ErrCount, "block %d: count %d is negative", rank, count)
		case count > left:
			return errs.New(errs.ErrCount, "the counts up to block %d add up to more than the input's %d elements", rank, input.Count())
		}
		left -= count
		a.BlockBytes = append(a.BlockBytes, count*elementBytes)
	}
	if left*elementBytes > 0 {
		return errs.New(errs.ErrCount, "the counts add up to %d, but the input has %d elements", input.Count()-left, input.Count())
	}
	c.setSharedBytes(a, input.Len())
	if a.InPlace {
		return nil
	}
	return c.matchSides(send, a.BlockBytes[c.core.Rank], recv, recv.Len())
}
