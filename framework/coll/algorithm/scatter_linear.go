package algorithm

// ScatterLinear has the root send each rank its block, finishing one send
// before it starts the next. It also serves Scatterv.
//
//	Cost: α + (p-1)bβ, and the wait for each send.
var ScatterLinear = &Algorithm{name: "ScatterLinear", build: func(p *plan) { p.scatterDirectly(1) }}

// scatterDirectly is a Scatter with at most limit sends in flight; 0 is no limit.
func (p *plan) scatterDirectly(limit int) {
	if p.Rank != p.Root {
		p.Receive(p.Root, output(p.Bytes))
		return
	}
	sends := window{limit: limit}
	for distance := 1; distance < p.Size; distance++ {
		peer := p.ahead(distance)
		sends.admit(p, p.Send(peer, p.inputSide().block(peer)))
	}
	p.keepRootBlock()
}

// keepRootBlock copies the block that the root of a scatter gives itself.
func (p *plan) keepRootBlock() {
	if own := p.inputSide().block(p.Rank); !p.InPlace {
		p.Copy(output(own.Bytes), own)
	}
}
