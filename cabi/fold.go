//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"runtime"
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// A fold is a reduction under an operator of the application's. That expects the thread of an MPI
// call, where Go's operators run on any. So collectives only move the operands, and the caller
// combines them, in rank order: in a nonblocking form, in the call that finds it complete.
//
// A rank gathers every rank's operand of the elements that it gets. In a long blocking call the
// ranks share the work instead, and none holds more than its input once more.
type fold struct {
	reduction
	input mpi.Buffer
	// operands has a packed block of elements from each peer.
	operands []byte
	elements int
}

// longFoldBytes is the size of all operands together from which the work is shared.
const longFoldBytes = 64 << 10

func newFold(r reduction) *fold {
	f := &fold{reduction: r, input: r.send}
	if r.send.IsInPlace() && !r.comm.inter {
		f.input = r.recv
	}
	if r.comm.inter && (r.operation == coll.Scan || r.operation == coll.Exscan) {
		refuse(C.MPI_ERR_COMM, "a scan needs an intracommunicator")
	}
	return f
}

// lastOperand returns the peer up to which a rank's result reaches, or a negative number if it gets none.
func (f *fold) lastOperand(rank int) int {
	switch {
	case f.operation == coll.Scan:
		return rank
	case f.operation == coll.Exscan:
		return rank - 1
	case f.operation == coll.Reduce && f.root != mpi.Root && (f.comm.inter || f.root != rank):
		return nothing
	}
	return f.comm.peers - 1
}

func (f *fold) bytes(elements int) int { return elements * f.datatype.bytes.Size() }

func (f *fold) block(peer int) []byte {
	return f.operands[peer*f.bytes(f.elements):][:f.bytes(f.elements)]
}

// room makes room for so many elements from each peer.
func (f *fold) room(elements int) mpi.Buffer {
	f.elements, f.operands = elements, make([]byte, times(f.bytes(elements), f.comm.peers))
	return datatype.Bytes(f.operands)
}

// transposition returns the sides of an Alltoallv that brings each rank the operands of its share.
func (f *fold) transposition(shares []int) (send, recv mpi.Blocks) {
	mine := shares[f.comm.rank]
	return f.input.Blocks(shares, nil), f.room(mine).Blocks(slices.Repeat([]int{f.bytes(mine)}, len(shares)), nil)
}

func (f *fold) scatters() bool { return f.counts != nil && !f.comm.inter }

func (f *fold) roomAtRoot() mpi.Buffer {
	if !f.comm.isRoot(f.root) {
		return mpi.Buffer{}
	}
	return f.room(f.count)
}

func (f *fold) gather() *mpi.Request {
	switch {
	case f.operation == coll.Reduce:
		return f.comm.Igather(f.input, f.roomAtRoot(), f.root)
	case f.scatters():
		return f.comm.Ialltoallv(f.transposition(f.counts))
	}
	return f.comm.Iallgather(f.input, f.room(f.count))
}

func (f *fold) gatherInit(info mpi.Info) (*mpi.Request, error) {
	switch {
	case f.operation == coll.Reduce:
		return f.comm.GatherInit(f.input, f.roomAtRoot(), f.root, info)
	case f.scatters():
		send, recv := f.transposition(f.counts)
		return f.comm.AlltoallvInit(send, recv, info)
	}
	return f.comm.AllgatherInit(f.input, f.room(f.count), info)
}

// finish combines the operands into the result, unless gathering them has failed.
func (f *fold) finish(err error) error {
	last := f.lastOperand(f.comm.rank)
	if err != nil || last < 0 {
		return err
	}
	f.combine(last)
	result := f.block(last)
	if f.counts != nil && f.comm.inter {
		result = result[f.bytes(sum(f.counts[:f.comm.rank])):]
	}
	f.recv.UnpackAt(result, 0)
	return nil
}

func (f *fold) run() error {
	if f.counts == nil && !f.comm.inter && f.bytes(f.count) >= longFoldBytes/f.comm.peers {
		return f.runShared()
	}
	_, err := f.gather().Wait()
	return f.finish(err)
}

func (f *fold) runShared() error {
	ranks := f.comm.peers
	if f.operation == coll.Reduce && (f.root < 0 || f.root >= ranks) {
		return fail(C.MPI_ERR_ROOT, "root %d is outside [0, %d)", f.root, ranks)
	}
	shares, counts, displs := make([]int, ranks), make([]int, ranks), make([]int, ranks)
	for rank := range shares {
		shares[rank] = (f.count + rank) / ranks
	}
	if err := f.comm.Alltoallv(f.transposition(shares)); err != nil {
		return err
	}
	f.combine(ranks - 1)
	for rank := range ranks {
		if last := f.lastOperand(rank); last >= 0 {
			counts[rank], displs[rank] = f.bytes(f.elements), last*f.bytes(f.elements)
		}
	}
	if f.lastOperand(f.comm.rank) < 0 {
		clear(shares)
	}
	return f.comm.Alltoallv(datatype.Bytes(f.operands).Blocks(counts, displs), f.recv.Blocks(shares, nil))
}

func (f *fold) start(h *requestHandle) error {
	with := new(hooks)
	return f.keep(with, h.startWith(f.comm.owner, f.gather(), with))
}

func (f *fold) persist(h *requestHandle, info mpi.Info) error {
	with := new(hooks)
	return f.keep(with, h.persistWith(f.comm.owner, with)(f.gatherInit(info)))
}

// keep sets the hooks of a request that has been made. The application may free the operator and
// the datatype before that ends.
func (f *fold) keep(with *hooks, err error) error {
	if err == nil {
		C.share(&f.userOp.object)
		C.share(&f.datatype.record.object)
		with.finish, with.free = f.finish, func() {
			C.release(&f.userOp.object)
			C.release(&f.datatype.record.object)
		}
	}
	return err
}

// combine leaves in each block, up to the last, the reduction of all blocks up to it.
func (f *fold) combine(last int) {
	if len(f.operands) == 0 || last == 0 {
		return
	}
	apply := func(in, inout address) {
		C.apply_user_op(f.userOp, C.uintptr_t(in), C.uintptr_t(inout), C.MPI_Count(f.elements), f.datatype.record)
	}
	if f.datatype.denseBytes > 0 {
		for peer := range last {
			apply(addressOf(&f.block(peer)[0]), addressOf(&f.block(peer + 1)[0]))
		}
		runtime.KeepAlive(f.operands)
		return
	}
	// The operator expects its datatype's layout, at an origin that is aligned.
	const alignment = 16
	low, high, _ := f.datatype.bytes.TrueBounds(f.elements)
	low &^= alignment - 1
	var origins [2]address
	for i := range origins {
		memory := C.allocate(1, C.size_t(high-low))
		defer C.free(memory)
		origins[i] = addressOf((*byte)(memory)) - address(low)
	}
	for peer := range last + 1 {
		staged := f.datatype.data(origins[peer%2], f.elements)
		if staged.UnpackAt(f.block(peer), 0); peer > 0 {
			apply(origins[1-peer%2], origins[peer%2])
			staged.PackAt(f.block(peer), 0)
		}
	}
}
