package algorithm

// AllreduceRecursiveDoubling has ranks that differ in one bit swap and combine
// their partial results, one bit after another. If p is no power of two,
// surplus ranks first fold into a neighbor, which tells them the result.
//
//	Cost: log₂ p′(α + nβ + nγ); folding adds at most 2α + nβ + nγ. Scratch is
//	      at most 2n unless n is small, and none for two ranks not in place.
var AllreduceRecursiveDoubling = &Algorithm{
	name:  "AllreduceRecursiveDoubling",
	build: allreduceRecursiveDoubling,
}

func allreduceRecursiveDoubling(p *plan) {
	c, result := newCube(p.Size, 0), output(p.Bytes)
	held := p.foldIn(c, p.operand(p.Bytes), result.Slice)
	if !c.isGuest(p.Rank) {
		for _, bit := range c.bits() {
			peer := c.across(p.Rank, bit)
			p.Send(peer, held)
			p.absorb(peer, result, held)
			held = result
		}
		p.Copy(result, held)
	}
	p.foldOut(c, result)
}
