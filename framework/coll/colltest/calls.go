package colltest

import (
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// side is how a call takes its send or its receive blocks.
type side int

const (
	whole    side = iota // one Buffer
	varying              // Blocks
	separate             // a Buffer for each
)

func sidesOf(op coll.Operation) (send, recv side) {
	switch op {
	case coll.Gatherv, coll.Allgatherv, coll.NeighborAllgatherv:
		return whole, varying
	case coll.Scatterv:
		return varying, whole
	case coll.Alltoallv, coll.NeighborAlltoallv:
		return varying, varying
	case coll.Alltoallw, coll.NeighborAlltoallw:
		return separate, separate
	default:
		return whole, whole
	}
}

// argument is one side of a call. The zero value stands where that is not significant.
type argument struct {
	buffer mpi.Buffer
	blocks mpi.Blocks
	each   []mpi.Buffer
}

var inPlaceArgument = argument{mpi.InPlace, mpi.InPlace.Blocks(nil, nil), []mpi.Buffer{mpi.InPlace}}

// forms is a call in its three forms, with the arguments bound.
type forms struct {
	blocking    func() error
	nonblocking func() *mpi.Request
	persistent  func() (*mpi.Request, error)
}

// bind returns the trial's call.
func (t *trial) bind(send, recv argument, shares []int) forms {
	c, root := t.comm, t.rootArgument(t.root)
	switch t.op {
	case coll.Allgather:
		return bind2(c.Allgather, c.Iallgather, c.AllgatherInit, send.buffer, recv.buffer)
	case coll.Allgatherv:
		return bind2(c.Allgatherv, c.Iallgatherv, c.AllgathervInit, send.buffer, recv.blocks)
	case coll.Allreduce:
		return bind3(c.Allreduce, c.Iallreduce, c.AllreduceInit, send.buffer, recv.buffer, t.data.op)
	case coll.Alltoall:
		return bind2(c.Alltoall, c.Ialltoall, c.AlltoallInit, send.buffer, recv.buffer)
	case coll.Alltoallv:
		return bind2(c.Alltoallv, c.Ialltoallv, c.AlltoallvInit, send.blocks, recv.blocks)
	case coll.Alltoallw:
		return bind2(c.Alltoallw, c.Ialltoallw, c.AlltoallwInit, send.each, recv.each)
	case coll.Bcast:
		return bind2(c.Bcast, c.Ibcast, c.BcastInit, recv.buffer, root)
	case coll.Exscan:
		return bind3(c.Exscan, c.Iexscan, c.ExscanInit, send.buffer, recv.buffer, t.data.op)
	case coll.Gather:
		return bind3(c.Gather, c.Igather, c.GatherInit, send.buffer, recv.buffer, root)
	case coll.Gatherv:
		return bind3(c.Gatherv, c.Igatherv, c.GathervInit, send.buffer, recv.blocks, root)
	case coll.Reduce:
		return bind4(c.Reduce, c.Ireduce, c.ReduceInit, send.buffer, recv.buffer, t.data.op, root)
	case coll.ReduceScatter:
		return bind4(c.ReduceScatter, c.IreduceScatter, c.ReduceScatterInit, send.buffer, recv.buffer, shares, t.data.op)
	case coll.ReduceScatterBlock:
		return bind3(c.ReduceScatterBlock, c.IreduceScatterBlock, c.ReduceScatterBlockInit, send.buffer, recv.buffer, t.data.op)
	case coll.Scan:
		return bind3(c.Scan, c.Iscan, c.ScanInit, send.buffer, recv.buffer, t.data.op)
	case coll.Scatter:
		return bind3(c.Scatter, c.Iscatter, c.ScatterInit, send.buffer, recv.buffer, root)
	case coll.Scatterv:
		return bind3(c.Scatterv, c.Iscatterv, c.ScattervInit, send.blocks, recv.buffer, root)
	case coll.NeighborAllgather:
		return bind2(c.NeighborAllgather, c.IneighborAllgather, c.NeighborAllgatherInit, send.buffer, recv.buffer)
	case coll.NeighborAllgatherv:
		return bind2(c.NeighborAllgatherv, c.IneighborAllgatherv, c.NeighborAllgathervInit, send.buffer, recv.blocks)
	case coll.NeighborAlltoall:
		return bind2(c.NeighborAlltoall, c.IneighborAlltoall, c.NeighborAlltoallInit, send.buffer, recv.buffer)
	case coll.NeighborAlltoallv:
		return bind2(c.NeighborAlltoallv, c.IneighborAlltoallv, c.NeighborAlltoallvInit, send.blocks, recv.blocks)
	case coll.NeighborAlltoallw:
		return bind2(c.NeighborAlltoallw, c.IneighborAlltoallw, c.NeighborAlltoallwInit, send.each, recv.each)
	default:
		return forms{c.Barrier, c.Ibarrier, func() (*mpi.Request, error) { return c.BarrierInit() }}
	}
}

func bind2[A, B any](
	blocking func(A, B) error, nonblocking func(A, B) *mpi.Request,
	persistent func(A, B, ...mpi.Info) (*mpi.Request, error), a A, b B,
) forms {
	return forms{
		func() error { return blocking(a, b) },
		func() *mpi.Request { return nonblocking(a, b) },
		func() (*mpi.Request, error) { return persistent(a, b) },
	}
}

func bind3[A, B, C any](
	blocking func(A, B, C) error, nonblocking func(A, B, C) *mpi.Request,
	persistent func(A, B, C, ...mpi.Info) (*mpi.Request, error), a A, b B, c C,
) forms {
	return forms{
		func() error { return blocking(a, b, c) },
		func() *mpi.Request { return nonblocking(a, b, c) },
		func() (*mpi.Request, error) { return persistent(a, b, c) },
	}
}

func bind4[A, B, C, D any](
	blocking func(A, B, C, D) error, nonblocking func(A, B, C, D) *mpi.Request,
	persistent func(A, B, C, D, ...mpi.Info) (*mpi.Request, error), a A, b B, c C, d D,
) forms {
	return forms{
		func() error { return blocking(a, b, c, d) },
		func() *mpi.Request { return nonblocking(a, b, c, d) },
		func() (*mpi.Request, error) { return persistent(a, b, c, d) },
	}
}

// driver takes a call through its steps, whichever its form.
type driver struct {
	forms
	form    coll.Form
	request *mpi.Request
}

func (d *driver) init() (err error) {
	if d.form == coll.Persistent {
		d.request, err = d.persistent()
	}
	return err
}

func (d *driver) start() error {
	switch d.form {
	case coll.Persistent:
		return d.request.Start()
	case coll.Nonblocking:
		d.request = d.nonblocking()
		return nil
	default:
		return d.blocking()
	}
}

func (d *driver) wait() (err error) {
	if d.request != nil {
		_, err = d.request.Wait()
	}
	return err
}

func (d *driver) free() error {
	if d.form == coll.Persistent {
		return d.request.Free()
	}
	return nil
}
