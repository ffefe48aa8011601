package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// AllreduceNonoverlapping is a reduce to rank 0 and then a broadcast, both in
// segments over a tree of fan-out k, which is TreeFanout.
//
//	Cost: at most 2α⌈logₖ p⌉ + (k+1)nβ + knγ for one segment and k > 1; more
//	      segments follow in a pipeline. Scratch is a few segments.
var AllreduceNonoverlapping = &Algorithm{
	name:  "AllreduceNonoverlapping",
	uses:  SegmentBytes | TreeFanout,
	build: func(p *plan) { p.reduceThenBroadcast(tree.Preorder(p.Rank, p.Size, p.tuning.TreeFanout)) },
}
