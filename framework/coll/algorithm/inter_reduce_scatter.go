package algorithm

// InterReduceScatter has each group reduce up a binomial tree, and the result
// go to rank 0 of the other group, which sends each rank its share. It also
// serves ReduceScatterBlock.
//
//	Cost: at most (⌊log₂ p⌋ + 2)α + (lg + 1)nβ + lg nγ, p being the larger group.
var InterReduceScatter = &Algorithm{name: "InterReduceScatter", needs: intercommunicator, build: interReduceScatter}

func interReduceScatter(p *plan) {
	operand, at, result := p.shares()
	p.reduceUp(p.hungFrom(0, p.localTree()), operand, p.transient)
	if p.Rank != 0 {
		p.Receive(0, result)
		return
	}
	whole := result
	if p.Size > 1 {
		whole = p.Scratch(operand.Bytes)
	}
	p.Receive(p.remote(0), whole)
	p.handOut(whole, at, 0, p.Size, result)
}
