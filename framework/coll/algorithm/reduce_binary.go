package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReduceBinary streams segments up a binary tree. A rank has at most
// MaxRequests sends in flight.
//
//	Needs: a commutative operator.
//	Cost:  ⌊log₂ p⌋α + 2n(β + γ) for one segment; more segments follow in a
//	       pipeline. Scratch is a few segments.
var ReduceBinary = &Algorithm{
	name:  "ReduceBinary",
	needs: commutative,
	uses:  SegmentBytes | MaxRequests,
	build: func(p *plan) { p.reduceToRoot(tree.Binary(p.Rank, p.Size, p.Root)) },
}
