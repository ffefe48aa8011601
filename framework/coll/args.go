package coll

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/params"
	"github.com/mica-mpi/mica/reduce"
)

// Special values of [Args.Root] on an intercommunicator, and of a neighbor.
const (
	// ProcNull is a rank that takes no part.
	ProcNull = comm.ProcNull
	// Root marks the root itself.
	Root = -32763
)

// Args is the arguments of any collective call, already checked. What is not
// significant on this rank is zero. Mica reuses the struct and its slices, so a
// component keeps it no longer than its function type allows, and does not
// change it: to hand down other arguments, pass a copy.
type Args struct {
	// Call sends and receives for this call, and completes it.
	*Call

	Operation Operation
	// InPlace means that the input is in the receive side, where the standard
	// puts it, and the send side is zero. On the root of a scatter it is the
	// receive side that is zero. It may differ between ranks.
	InPlace bool

	// Send and Recv are the sides that are one buffer. If it holds a block for
	// each peer, block i is the i-th equal share of its packed bytes. Bcast's
	// buffer is Recv on every rank.
	Send, Recv datatype.Buffer
	// SendBlocks and RecvBlocks are the sides of the v and w operations that have
	// a buffer of its own for each peer or neighbor.
	SendBlocks, RecvBlocks []datatype.Buffer
	// BlockBytes is ReduceScatter's counts, in packed bytes.
	BlockBytes []int

	// Root is the root's rank. On an intercommunicator it is the root's rank in
	// the remote group, or Root or ProcNull in the root's own group.
	Root int
	// Op is a reduction's operator, and Kernel is Op bound to the data's type.
	Op     *reduce.Op
	Kernel reduce.Kernel

	// Bytes is the size that all ranks share, and so may decide by. It is
	//   - the buffer's packed bytes for Bcast, Reduce, Allreduce and the scans;
	//   - one block's for Gather, Scatter, Allgather, Alltoall and ReduceScatterBlock;
	//   - the sum of the blocks' for Allgatherv and ReduceScatter;
	//   - zero for the rest, and on an intercommunicator for all but Allreduce.
	Bytes int
	// Params is the communicator's parameters, with a persistent request's Info
	// laid over them.
	Params *params.Values
}
