package algorithm

// InterBarrier collects each group's arrivals up a binomial tree, and sends them
// down the other group's tree as its release.
//
//	Cost: (⌊log₂ p⌋ + 1 + ⌊log₂ q⌋)α.
var InterBarrier = &Algorithm{
	name:  "InterBarrier",
	needs: intercommunicator,
	build: func(p *plan) { p.synchronize(p.hungFrom(0, p.localTree())) },
}
