package sm

import "github.com/mica-mpi/mica/framework/coll"

// The sizes at which methods take over, from mpibench on two cores of an AMD EPYC.
// Slots are twice as fast as a single copy between cores that share a cache, and
// half as fast between those that do not, so these keep the worse case small. How
// they vary with the number of ranks follows from the methods' costs.
const (
	// directBlockBytes is the block of Allgather or Alltoall from which each peer's
	// is read by a system call.
	directBlockBytes = 24 << 10
	// messageBytes is where calls are handed down if a slot would have but one reader,
	// since a message is copied once, by both sides. Bcast's grows with the readers.
	messageBytes = 48 << 10
	// The slice gains are how many fewer bytes a rank must handle for slices to make
	// up for their further waiting, which in Reduce the tree spares all but the root.
	allreduceSliceGainBytes = 4 << 10
	reduceSliceGainBytes    = 256 << 10
)

// choosers has the operations that sm fills.
var choosers = map[coll.Operation]func(*team, *coll.Args) *method{
	coll.Barrier:   func(*team, *coll.Args) *method { return barrierTree },
	coll.Bcast:     (*team).chooseBcast,
	coll.Reduce:    (*team).chooseReduction,
	coll.Allreduce: (*team).chooseReduction,
	coll.Allgather: (*team).chooseAllgather,
	coll.Alltoall:  (*team).chooseAlltoall,
}

func (t *team) chooseBcast(a *coll.Args) *method {
	if a.Bytes >= messageBytes && (a.Bytes >= messageBytes*(t.size-1)*(t.size-1) || !fits(a.Bytes, slotBytesFor(t.size))) {
		return compareWithRoot
	}
	return bcastPipeline
}

func (t *team) chooseAllgather(a *coll.Args) *method {
	switch {
	case !fits(a.Bytes, slotBytesFor(t.size)):
		return compareAll
	case a.Bytes >= directBlockBytes*(t.size-1): // a slot is filled once for all its readers
		return allgatherDirect
	default:
		return allgatherShared
	}
}

func (t *team) chooseAlltoall(a *coll.Args) *method {
	switch {
	case !fits(a.Bytes, t.alltoallPiece()):
		return compareAll
	case a.Bytes >= directBlockBytes:
		return alltoallDirect
	default:
		return alltoallShared
	}
}

func (t *team) chooseReduction(a *coll.Args) *method {
	if a.Bytes*(radix-2) <= allreduceSliceGainBytes {
		return reductionTree // as below, but sooner
	}
	piece := slotBytesFor(t.size) / 2 // or more, whatever the element
	sliceGain := (min(t.size, radix) - 2) * a.Bytes
	switch forAll := a.Operation == coll.Allreduce; {
	case !fits(a.Bytes, piece) || a.Kernel.ElementBytes() > piece:
		return compareAll
	case sliceGain > allreduceSliceGainBytes && forAll || sliceGain > reduceSliceGainBytes:
		return reductionSlices
	case sliceGain == 0 && a.Bytes >= messageBytes:
		return compareAll
	default:
		return reductionTree
	}
}
