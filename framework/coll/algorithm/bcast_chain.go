package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastChain streams segments down k chains that hang from the root, k being
// ChainFanout.
//
//	Cost: ⌈(p-1)/k⌉α + knβ for one segment; more segments follow in a pipeline.
var BcastChain = &Algorithm{
	name: "BcastChain",
	uses: SegmentBytes | ChainFanout,
	build: func(p *plan) {
		p.broadcast(tree.Chain(p.Rank, p.Size, p.Root, p.tuning.ChainFanout), output(p.Bytes))
	},
}
