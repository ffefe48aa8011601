package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReduceInOrderBinary streams segments up a binary search tree of the ranks,
// which keeps rank order whatever the root. A rank has at most MaxRequests
// sends in flight.
//
//	Cost: at most lg α + 2n(β + γ) for one segment; more segments follow in a
//	      pipeline. Scratch is a few segments.
var ReduceInOrderBinary = &Algorithm{
	name:  "ReduceInOrderBinary",
	uses:  SegmentBytes | MaxRequests,
	build: func(p *plan) { p.reduceToRoot(tree.InOrderBinary(p.Rank, p.Size, p.Root)) },
}
