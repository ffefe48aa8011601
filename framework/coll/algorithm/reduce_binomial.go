package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReduceBinomial streams segments up a binomial tree whose subtrees are runs of
// consecutive ranks, so it keeps rank order whatever the root. A rank has at
// most MaxRequests sends in flight.
//
//	Cost: at most lg(α + nβ + nγ) for one segment; more segments follow in a
//	      pipeline. Scratch is a few segments.
var ReduceBinomial = &Algorithm{
	name:  "ReduceBinomial",
	uses:  SegmentBytes | MaxRequests,
	build: func(p *plan) { p.reduceToRoot(tree.InOrderBinomial(p.Rank, p.Size, p.Root)) },
}
