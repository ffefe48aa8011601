package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReduceScatterNonoverlapping reduces the whole vector to rank 0, in segments
// over a tree of fan-out k, which is TreeFanout. Rank 0 then sends each rank its
// share. It also serves ReduceScatterBlock.
//
//	Cost: at most (⌈logₖ p⌉ + 1)α + (k+1)nβ + knγ for one segment and k > 1; more
//	      segments follow in a pipeline. Scratch is a few segments, and n more
//	      on rank 0.
var ReduceScatterNonoverlapping = &Algorithm{
	name:  "ReduceScatterNonoverlapping",
	uses:  SegmentBytes | TreeFanout,
	build: reduceScatterNonoverlapping,
}

func reduceScatterNonoverlapping(p *plan) {
	operand, at, result := p.shares()
	node := tree.Preorder(p.Rank, p.Size, p.tuning.TreeFanout)
	if p.Rank != 0 {
		p.reduceUp(node, operand, p.transient)
		p.Receive(0, result)
		return
	}
	whole := result
	if result.Bytes < operand.Bytes {
		whole = p.Scratch(operand.Bytes)
	}
	p.reduceUp(node, operand, whole.Slice)
	p.handOut(whole, at, 0, p.Size, result)
}
