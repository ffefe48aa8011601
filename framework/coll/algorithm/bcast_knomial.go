package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastKnomial streams segments down a k-nomial tree, k being Radix: shallower
// than a binomial tree, with more children to a rank.
//
//	Cost: at most ⌈logₖ p⌉(α + (k-1)nβ) for one segment; more segments follow
//	      in a pipeline.
var BcastKnomial = &Algorithm{
	name: "BcastKnomial",
	uses: SegmentBytes | Radix,
	build: func(p *plan) {
		p.broadcast(tree.Knomial(p.Rank, p.Size, p.Root, p.tuning.Radix), output(p.Bytes))
	},
}
