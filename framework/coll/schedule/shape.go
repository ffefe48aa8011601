package schedule

// The values of [Scalars.Root] in the root's group of an intercommunicator.
const (
	// RootHere marks the root itself.
	RootHere = -1
	// RootElsewhere marks the other ranks of its group, which take no part.
	RootElsewhere = -2
)

// Scalars is the part of a [Shape] that can be compared with ==.
type Scalars struct {
	// Rank and Size describe the local group. RemoteSize is 0 unless the
	// communicator is an intercommunicator.
	Rank, Size, RemoteSize int
	// Root is the root's rank. On an intercommunicator it is a rank of the
	// remote group, RootHere or RootElsewhere.
	Root int
	// Bytes is the size of the buffer in Bcast, Reduce, Allreduce and the
	// scans, and of one block in Gather, Scatter, Allgather, Alltoall and
	// ReduceScatterBlock. In Gatherv, Scatterv and Allgatherv it is the size of
	// the side that is a single buffer. Where ReceiveBytes applies, Bytes is
	// the block sent.
	Bytes int
	// ReceiveBytes is the size of a block received by the regular Allgather
	// and Alltoall of an intercommunicator or a neighborhood, where it may
	// differ from Bytes. Other operations ignore it.
	ReceiveBytes int
	// ElementBytes is the size of the elements that a reduction's operator
	// combines. No cut falls inside one.
	ElementBytes int
	// Commutative is whether a reduction's operands may change places.
	Commutative bool
	// InPlace means that Input is unused and this rank's data starts in
	// Output, where the MPI standard puts it. At the root of a scatter it
	// means that Output is unused. It never changes which messages are sent.
	InPlace bool
	// Grid means that the neighbors are those of a Cartesian topology, so
	// block s lands in the neighbor's block s^1.
	Grid bool
}

// Shape is everything about a call that shapes its schedule. Fields that the
// operation has no use for on this rank are ignored. A schedule keeps none of
// the slices.
type Shape struct {
	Scalars
	// InputBlocks and OutputBlocks hold the bytes of each block of a v or w
	// side, and are empty for any other. In ReduceScatter, whose sides are
	// both single ranges, OutputBlocks holds the share of each local rank.
	InputBlocks, OutputBlocks []int
	// Sources and Destinations list the neighbors; a negative one is absent.
	Sources, Destinations []int
}
