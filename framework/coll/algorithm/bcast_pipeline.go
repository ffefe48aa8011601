package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastPipeline streams segments down a single chain of all ranks.
//
//	Cost: (p-1)α + nβ for one segment; more segments follow in a pipeline.
var BcastPipeline = &Algorithm{
	name:  "BcastPipeline",
	uses:  SegmentBytes,
	build: func(p *plan) { p.broadcast(tree.Pipeline(p.Rank, p.Size, p.Root), output(p.Bytes)) },
}
