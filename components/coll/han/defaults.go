package han

import "github.com/mica-mpi/mica/framework/coll"

const (
	kib = 1 << 10
	mib = 1 << 20

	defaultPipelineBytes = 64 * kib
	defaultGatherBytes   = 8 * kib
	defaultAlltoallBytes = 2 * kib
	defaultSenders       = 2

	// treeBytes is the total below which the leaders may use a regular operation, whose
	// algorithms save rounds by sending some bytes more than once.
	treeBytes = 64 * kib
	// alltoallLeaderBytes is the most that a leader may have to hold of an Alltoall.
	alltoallLeaderBytes = 64 * mib
)

// defaultSegmentBytes cuts a call into enough segments to fill the pipeline, within bounds
// that keep messages worth their cost and scratch in the cache.
func defaultSegmentBytes(op coll.Operation, bytes, nodes int) int {
	if op.Rooted() {
		return min(max(bytes/16, 16*kib), 128*kib)
	}
	// A segment travels in parts, one for each node.
	return max(min(max(bytes/8, 32*kib), 256*kib), nodes*4*kib)
}
