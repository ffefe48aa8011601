package algorithm

// AllgatherBruck doubles in each round the run of blocks that a rank has,
// starting at its own, with those of the rank that many ahead. It also serves
// Allgatherv. (Bruck, Ho, Kipnis, Upfal and Weathersby, "Efficient Algorithms
// for All-to-All Communications in Multiport Message-Passing Systems", 1997.)
//
//	Cost: lg α + (p-1)bβ. Scratch is pb, which is then copied into place.
var AllgatherBruck = &Algorithm{name: "AllgatherBruck", build: allgatherBruck}

func allgatherBruck(p *plan) {
	packing := p.outputSide().packing()
	total := packing(p.Size)
	var at partition = func(distance int) int {
		owner := p.Rank + distance
		return owner/p.Size*total + packing(owner%p.Size) - packing(p.Rank)
	}
	rotated := p.Scratch(total)
	for have := 1; have < p.Size; have *= 2 {
		count := min(have, p.Size-have)
		if count == 1 {
			p.Send(p.ahead(-have), p.contribution())
		} else {
			if have == 2 {
				p.Copy(at.part(rotated, 0), p.contribution())
			}
			p.Send(p.ahead(-have), at.span(rotated, 0, count))
		}
		p.Receive(p.ahead(have), at.span(rotated, have, have+count))
	}
	p.keepContribution()
	p.unpack(at.span(rotated, 1, p.Size), p.Rank+1, p.Size)
	p.unpack(at.span(rotated, p.Size-p.Rank, p.Size), 0, p.Rank)
}
