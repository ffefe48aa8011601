package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastBinomial streams segments down a binomial tree.
//
//	Cost: ⌊log₂ p⌋α + lg nβ for one segment; more segments follow in a pipeline.
var BcastBinomial = &Algorithm{
	name:  "BcastBinomial",
	uses:  SegmentBytes,
	build: func(p *plan) { p.broadcast(tree.Binomial(p.Rank, p.Size, p.Root), output(p.Bytes)) },
}
