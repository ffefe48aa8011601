package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BarrierLinear has every rank report to rank 0, which then releases them all.
//
//	Cost: 2α, and 2(p-1) messages through rank 0.
var BarrierLinear = &Algorithm{
	name:  "BarrierLinear",
	build: func(p *plan) { p.synchronize(tree.Linear(p.Rank, p.Size, 0)) },
}
