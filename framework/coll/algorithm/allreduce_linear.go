package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// AllreduceLinear has rank 0 combine all operands and send everyone the result.
//
//	Cost: 2α + (p-1)n(β + γ). Rank 0 holds 2 to 16 operands at a time, the
//	      fewer the larger they are.
var AllreduceLinear = &Algorithm{
	name:  "AllreduceLinear",
	build: func(p *plan) { p.reduceThenBroadcast(tree.Linear(p.Rank, p.Size, 0)) },
}
