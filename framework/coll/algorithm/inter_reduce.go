package algorithm

// InterReduce has the other group, of q ranks, reduce up a binomial tree to its
// rank 0, which sends the result to the root.
//
//	Cost: (1 + ⌊log₂ q⌋)α + max(1, ⌈log₂ q⌉)n(β + γ).
var InterReduce = &Algorithm{
	name:  "InterReduce",
	needs: intercommunicator,
	build: rooted(
		func(p *plan) { p.Receive(p.remote(0), output(p.Bytes)) },
		func(p *plan) { p.reduceUp(p.hungFrom(p.Root, p.localTree()), input(p.Bytes), p.transient) },
	),
}
