package algorithm

// AlltoallModifiedBruck moves every block by the binary digits of the distance
// that it has to go: round k carries, in one message, all blocks whose distance
// has bit k set. Between rounds a block rests where the block of its distance
// finally belongs, which saves the original's rotations. It does not serve the
// v and w forms. (After Bruck, Ho, Kipnis, Upfal and Weathersby, "Efficient
// Algorithms for All-to-All Communications in Multiport Message-Passing
// Systems", 1997.)
//
//	Cost: at most lg(α + (p/2)bβ), and two copies of each block moved. Scratch
//	      is at most 2pb unless b is small, and pb more in place.
var AlltoallModifiedBruck = &Algorithm{name: "AlltoallModifiedBruck", build: alltoallModifiedBruck}

func alltoallModifiedBruck(p *plan) {
	at, unsent := equalParts(p.Bytes), input(p.Size*p.Bytes)
	if p.InPlace {
		unsent = p.Scratch(unsent.Bytes)
		p.Copy(unsent, output(unsent.Bytes))
	}
	rest := func(distance int) ref { return p.outputSide().block(p.ahead(-distance)) }
	for bit := 1; bit < p.Size; bit *= 2 {
		var moving []int
		for distance := bit; distance < p.Size; distance = (distance + 1) | bit {
			moving = append(moving, distance)
		}
		leaving, arriving := p.partials.take(p, at(len(moving))), p.arrivals.take(p, at(len(moving)))
		for i, distance := range moving {
			block := rest(distance)
			if distance&(bit-1) == 0 {
				block = at.part(unsent, p.ahead(distance))
			}
			p.Copy(at.part(leaving, i), block)
		}
		p.Send(p.ahead(bit), leaving)
		p.Receive(p.ahead(-bit), arriving)
		for i, distance := range moving {
			p.Copy(rest(distance), at.part(arriving, i))
		}
	}
	p.keepOwnBlock()
}
