package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReduceChain streams segments up k chains that hang from the root, k being
// ChainFanout. A rank has at most MaxRequests sends in flight.
//
//	Needs: a commutative operator.
//	Cost:  ⌈(p-1)/k⌉α + kn(β + γ) for one segment; more segments follow in a
//	       pipeline. Scratch is a few segments.
var ReduceChain = &Algorithm{
	name:  "ReduceChain",
	needs: commutative,
	uses:  SegmentBytes | ChainFanout | MaxRequests,
	build: func(p *plan) { p.reduceToRoot(tree.Chain(p.Rank, p.Size, p.Root, p.tuning.ChainFanout)) },
}
