//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// A reduction is one call of a reducing collective, in any form.
type reduction struct {
	comm           *communicator
	sendAt, recvAt address
	datatype       *dataType
	userOp         *opRecord // if this is set, op is not: see fold.go
	op             *mpi.Op

	operation  coll.Operation
	count      int // of the input
	send, recv mpi.Buffer
	root       int
	counts     []int // of the ranks' blocks
}

func (c *communicator) reduction(send, recv address, t *dataType, op *opRecord) *reduction {
	return &reduction{comm: c.complete(), sendAt: send, recvAt: recv, datatype: t, userOp: op}
}

// prepare sets the buffers of a rank that gives count elements, and gets so many, or none if that is negative.
func (r *reduction) prepare(operation coll.Operation, gives bool, count, gets int) *reduction {
	natural(count)
	l := r.datatype.committed().bytes
	if !isUserOp(r.userOp) {
		l, r.op, r.userOp = r.datatype.typed, r.datatype.reducing(r.userOp), nil
	}
	r.operation, r.count = operation, count
	if gives && r.sendAt == inPlace {
		r.send, gets = mpi.InPlace, count
	} else if gives {
		r.send = l.over(r.sendAt, count)
	}
	if gets >= 0 {
		r.recv = l.over(r.recvAt, gets)
	}
	return r
}

const nothing = -1

func (r *reduction) toAll(count int) *reduction { return r.prepare(coll.Allreduce, true, count, count) }
func (r *reduction) scan(count int) *reduction  { return r.prepare(coll.Scan, true, count, count) }

func (r *reduction) toRoot(count, root int) *reduction {
	if r.root = root; r.comm.isRoot(root) {
		return r.prepare(coll.Reduce, root >= 0, count, count)
	}
	if root >= 0 && r.sendAt == inPlace {
		refuse(errBuffer, "only the root may pass MPI_IN_PLACE")
	}
	return r.prepare(coll.Reduce, root >= 0, count, nothing)
}

func (r *reduction) exscan(count int) *reduction {
	if r.comm.rank == 0 {
		return r.prepare(coll.Exscan, true, count, nothing)
	}
	return r.prepare(coll.Exscan, true, count, count)
}

func (r *reduction) scatter(counts integers) *reduction {
	r.counts = counts.read(r.comm.Size())
	natural(r.counts...)
	return r.prepare(coll.ReduceScatter, true, sum(r.counts), r.counts[r.comm.rank])
}

func (r *reduction) scatterBlock(count int) *reduction {
	if isUserOp(r.userOp) {
		r.counts = slices.Repeat([]int{count}, r.comm.Size())
	}
	return r.prepare(coll.ReduceScatterBlock, true, times(count, r.comm.Size()), count)
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func (r *reduction) run() error {
	if r.userOp != nil {
		return newFold(*r).run()
	}
	switch c := r.comm; r.operation {
	case coll.Reduce:
		return c.Reduce(r.send, r.recv, r.op, r.root)
	case coll.Allreduce:
		return c.Allreduce(r.send, r.recv, r.op)
	case coll.Scan:
		return c.Scan(r.send, r.recv, r.op)
	case coll.Exscan:
		return c.Exscan(r.send, r.recv, r.op)
	case coll.ReduceScatter:
		return c.ReduceScatter(r.send, r.recv, r.counts, r.op)
	default:
		return c.ReduceScatterBlock(r.send, r.recv, r.op)
	}
}

func (r *reduction) start(h *requestHandle) error {
	if r.userOp != nil {
		return newFold(*r).start(h)
	}
	switch c := r.comm; r.operation {
	case coll.Reduce:
		return h.start(c.owner, c.Ireduce(r.send, r.recv, r.op, r.root))
	case coll.Allreduce:
		return h.start(c.owner, c.Iallreduce(r.send, r.recv, r.op))
	case coll.Scan:
		return h.start(c.owner, c.Iscan(r.send, r.recv, r.op))
	case coll.Exscan:
		return h.start(c.owner, c.Iexscan(r.send, r.recv, r.op))
	case coll.ReduceScatter:
		return h.start(c.owner, c.IreduceScatter(r.send, r.recv, r.counts, r.op))
	default:
		return h.start(c.owner, c.IreduceScatterBlock(r.send, r.recv, r.op))
	}
}

func (r *reduction) persist(h *requestHandle, hints *infoRecord) error {
	info, persist := parameters(hints, "coll"), h.persist(r.comm.owner)
	if r.userOp != nil {
		return newFold(*r).persist(h, info)
	}
	switch c := r.comm; r.operation {
	case coll.Reduce:
		return persist(c.ReduceInit(r.send, r.recv, r.op, r.root, info))
	case coll.Allreduce:
		return persist(c.AllreduceInit(r.send, r.recv, r.op, info))
	case coll.Scan:
		return persist(c.ScanInit(r.send, r.recv, r.op, info))
	case coll.Exscan:
		return persist(c.ExscanInit(r.send, r.recv, r.op, info))
	case coll.ReduceScatter:
		return persist(c.ReduceScatterInit(r.send, r.recv, r.counts, r.op, info))
	default:
		return persist(c.ReduceScatterBlockInit(r.send, r.recv, r.op, info))
	}
}

func reduceLocal(in, inout address, count int, t *dataType, op *opRecord) error {
	if t.committed().bytes.over(in, count).Same(t.bytes.over(inout, count)) {
		return fail(errBuffer, "the two buffers are the same")
	}
	if isUserOp(op) {
		C.apply_user_op(op, C.uintptr_t(in), C.uintptr_t(inout), C.MPI_Count(count), t.record)
		return nil
	}
	kernel, err := t.reducing(op).Bind(t.typed.Type)
	if err != nil {
		return err
	}
	result := t.typed.over(inout, count).Span()
	return kernel.ApplySpans(result, t.typed.over(in, count).Span(), result)
}
