package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastBinaryTree streams segments down a binary tree.
//
//	Cost: ⌊log₂ p⌋α + 2nβ for one segment; more segments follow in a pipeline.
var BcastBinaryTree = &Algorithm{
	name:  "BcastBinaryTree",
	uses:  SegmentBytes,
	build: func(p *plan) { p.broadcast(tree.Binary(p.Rank, p.Size, p.Root), output(p.Bytes)) },
}
