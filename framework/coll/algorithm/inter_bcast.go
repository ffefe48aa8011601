package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// InterBcast has the root send to rank 0 of the other group, of q ranks, which
// broadcasts down a binomial tree.
//
//	Cost: (1 + ⌊log₂ q⌋)α + max(1, ⌈log₂ q⌉)nβ.
var InterBcast = &Algorithm{
	name:  "InterBcast",
	needs: intercommunicator,
	build: rooted(
		func(p *plan) { p.Send(p.remote(0), output(p.Bytes)) },
		func(p *plan) { p.broadcast(p.hungFrom(p.Root, tree.Binomial(p.Rank, p.Size, 0)), output(p.Bytes)) },
	),
}
