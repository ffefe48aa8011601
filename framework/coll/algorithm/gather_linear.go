package algorithm

// GatherLinear has every rank send its block to the root, which awaits them all
// at once. It also serves Gatherv.
//
//	Cost: α + (p-1)bβ.
var GatherLinear = &Algorithm{name: "GatherLinear", build: gatherLinear}

func gatherLinear(p *plan) {
	if p.Rank != p.Root {
		p.Send(p.Root, input(p.Bytes))
		return
	}
	for distance := 1; distance < p.Size; distance++ {
		peer := p.ahead(distance)
		p.Receive(peer, p.outputSide().block(peer))
	}
	p.keepContribution()
}
