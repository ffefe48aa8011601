package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReducePipeline streams segments up a single chain of all ranks. A rank has at
// most MaxRequests sends in flight.
//
//	Needs: a commutative operator.
//	Cost:  (p-1)α + n(β + γ) for one segment; more segments follow in a
//	       pipeline. Scratch is a few segments.
var ReducePipeline = &Algorithm{
	name:  "ReducePipeline",
	needs: commutative,
	uses:  SegmentBytes | MaxRequests,
	build: func(p *plan) { p.reduceToRoot(tree.Pipeline(p.Rank, p.Size, p.Root)) },
}
