package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// AllreduceBinomial reduces up a binomial tree to rank 0 and broadcasts down it.
//
//	Cost: 2α⌊log₂ p⌋ + lg n(β + γ).
var AllreduceBinomial = &Algorithm{
	name:  "AllreduceBinomial",
	build: func(p *plan) { p.reduceThenBroadcast(tree.InOrderBinomial(p.Rank, p.Size, 0)) },
}
