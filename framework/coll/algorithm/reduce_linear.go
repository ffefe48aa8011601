package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// ReduceLinear has every rank send its operand to the root, which combines them.
//
//	Cost: α + (p-1)n(β + γ). The root holds 2 to 16 operands at a time, the
//	      fewer the larger they are.
var ReduceLinear = &Algorithm{
	name:  "ReduceLinear",
	build: func(p *plan) { p.reduceToRoot(tree.Linear(p.Rank, p.Size, p.Root)) },
}
