package han

import (
	"math"

	"github.com/mica-mpi/mica/framework/coll"
)

// The defaults come from the cost model of docs/model.md, whose study "defaults" gives
// what each loses to the best value, on three networks.
const (
	kib = 1 << 10
	mib = 1 << 20

	defaultPipelineBytes = 64 * kib
	defaultGatherBytes   = 32 * kib
	// defaultAlltoallBytes is where a leader's one core costs more than the messages saved.
	defaultAlltoallBytes = 4 * kib
	// One core moves about 25 Gbit/s through tcp, so a fast link needs several.
	defaultSenders = 4

	// The leaders use a regular operation, whose algorithms may save rounds by sending some
	// bytes more than once, if the total is below treeBytes, or there are over treeNodes.
	treeBytes, treeNodes = 64 * kib, 16
	// starNodes is the most leaders that may allreduce through one of them, whose link then
	// carries the buffer once for each.
	starNodes = 8
	// alltoallLeaderBytes is the most that a leader may have to hold of an Alltoall.
	alltoallLeaderBytes = 64 * mib
)

// defaultSegmentBytes balances the cost of all segments' messages against the time that
// the first takes to fill the pipeline. The one falls with the size and the other grows,
// so the best is near a square root.
func defaultSegmentBytes(op coll.Operation, bytes, nodes int) int {
	balanced := math.Sqrt(float64(bytes) * 6 * kib)
	if op.Rooted() {
		depth := 2 + math.Log2(float64(nodes))
		return min(max(int(balanced/math.Sqrt(depth)), 16*kib), 256*kib)
	}
	// A segment travels in parts, one for each node, so many nodes need longer ones. But
	// it takes eight segments to keep four senders busy.
	return max(min(max(int(balanced), 32*kib), 256*kib), min(bytes/8, nodes*8*kib))
}
