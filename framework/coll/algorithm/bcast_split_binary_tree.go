package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastSplitBinaryTree streams one half of the buffer down each subtree of a
// binary tree. Then every rank swaps halves with its twin in the other
// subtree; one without a twin gets its second half from the root.
//
//	Needs: a full segment in each half.
//	Cost:  at most (⌊log₂ p⌋ + 1)α + 3nβ/2 for one segment in each half; more
//	       segments follow in a pipeline.
var BcastSplitBinaryTree = &Algorithm{
	name:  "BcastSplitBinaryTree",
	needs: segmentPerHalf,
	uses:  SegmentBytes,
	build: bcastSplitBinaryTree,
}

func bcastSplitBinaryTree(p *plan) {
	node := tree.Binary(p.Rank, p.Size, p.Root)
	half := func(which int) ref { return fairParts(p.Bytes, 1, 2).part(output(p.Bytes), which) }
	if p.Rank == p.Root {
		for which, child := range node.Children {
			p.broadcast(tree.Node{Parent: tree.None, Children: []int{child}}, half(which))
		}
		if p.Size%2 == 0 {
			p.Send(p.ahead(-1), half(1))
		}
		return
	}
	which := 1 - modulo(p.Rank-p.Root, p.Size)%2
	p.broadcast(node, half(which))
	twin := p.ahead(1 - 2*which)
	if twin != p.Root {
		p.Send(twin, half(which))
	}
	p.Receive(twin, half(1-which))
}
