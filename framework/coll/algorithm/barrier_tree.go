package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BarrierTree collects arrivals up a binomial tree and sends the release down it.
//
//	Cost: 2α⌊log₂ p⌋.
var BarrierTree = &Algorithm{
	name:  "BarrierTree",
	build: func(p *plan) { p.synchronize(tree.InOrderBinomial(p.Rank, p.Size, 0)) },
}
