package algorithm

// InterAllreduce has each group reduce up a binomial tree, and the result go
// down the other group's tree.
//
//	Cost: (⌊log₂ p⌋ + 1 + ⌊log₂ q⌋)α + (lg + 1)nβ + lg nγ, p being the larger group.
var InterAllreduce = &Algorithm{name: "InterAllreduce", needs: intercommunicator, build: interAllreduce}

func interAllreduce(p *plan) {
	node := p.hungFrom(0, p.localTree())
	p.reduceUp(node, input(p.Bytes), p.transient)
	p.broadcast(lastChildFirst(node), output(p.Bytes))
}
