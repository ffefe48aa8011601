package coll

import (
	"iter"
	"strconv"
)

// Operation is one of the 22 collective operations. The numbers are Open MPI's,
// as rules files use them.
type Operation uint8

// The operations.
const (
	Allgather Operation = iota
	Allgatherv
	Allreduce
	Alltoall
	Alltoallv
	Alltoallw
	Barrier
	Bcast
	Exscan
	Gather
	Gatherv
	Reduce
	ReduceScatter
	ReduceScatterBlock
	Scan
	Scatter
	Scatterv
	NeighborAllgather
	NeighborAllgatherv
	NeighborAlltoall
	NeighborAlltoallv
	NeighborAlltoallw
)

type trait uint8

const (
	rooted trait = 1 << iota
	reduces
	scans
	neighbor
)

// operations is the one list from which slots, checks, metrics and reports derive.
var operations = [...]struct {
	name       string
	traits     trait
	send, recv side
}{
	Allgather:          {"allgather", 0, single, even},
	Allgatherv:         {"allgatherv", 0, single, uneven},
	Allreduce:          {"allreduce", reduces, single, single},
	Alltoall:           {"alltoall", 0, even, even},
	Alltoallv:          {"alltoallv", 0, uneven, uneven},
	Alltoallw:          {"alltoallw", 0, uneven, uneven},
	Barrier:            {"barrier", 0, unused, unused},
	Bcast:              {"bcast", rooted, unused, single},
	Exscan:             {"exscan", reduces | scans, single, single},
	Gather:             {"gather", rooted, single, even},
	Gatherv:            {"gatherv", rooted, single, uneven},
	Reduce:             {"reduce", rooted | reduces, single, single},
	ReduceScatter:      {"reduce_scatter", reduces, single, single},
	ReduceScatterBlock: {"reduce_scatter_block", reduces, single, single},
	Scan:               {"scan", reduces | scans, single, single},
	Scatter:            {"scatter", rooted, even, single},
	Scatterv:           {"scatterv", rooted, uneven, single},
	NeighborAllgather:  {"neighbor_allgather", neighbor, single, even},
	NeighborAllgatherv: {"neighbor_allgatherv", neighbor, single, uneven},
	NeighborAlltoall:   {"neighbor_alltoall", neighbor, even, even},
	NeighborAlltoallv:  {"neighbor_alltoallv", neighbor, uneven, uneven},
	NeighborAlltoallw:  {"neighbor_alltoallw", neighbor, uneven, uneven},
}

// Operations yields every operation in order.
func Operations() iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		for op := range Operation(len(operations)) {
			if !yield(op) {
				return
			}
		}
	}
}

// String returns the name used in parameters, such as "reduce_scatter_block".
func (op Operation) String() string {
	if int(op) >= len(operations) {
		return "operation " + strconv.Itoa(int(op))
	}
	return operations[op].name
}

func (op Operation) has(t trait) bool {
	return int(op) < len(operations) && operations[op].traits&t != 0
}

// Rooted reports whether the operation has a root.
func (op Operation) Rooted() bool { return op.has(rooted) }

// Reduces reports whether the operation has an operator.
func (op Operation) Reduces() bool { return op.has(reduces) }

// IsNeighbor reports whether the operation follows a topology.
func (op Operation) IsNeighbor() bool { return op.has(neighbor) }

// WorksOnInter reports whether an intercommunicator has the operation.
func (op Operation) WorksOnInter() bool { return !op.has(scans | neighbor) }

// Form is one of the three ways to call an operation.
type Form uint8

// The forms.
const (
	Blocking Form = iota
	Nonblocking
	Persistent
)

// Slot returns the name of the operation's slot for a form: "bcast", "ibcast"
// or "bcast_init".
func (op Operation) Slot(form Form) string {
	switch form {
	case Nonblocking:
		return "i" + op.String()
	case Persistent:
		return op.String() + "_init"
	default:
		return op.String()
	}
}
