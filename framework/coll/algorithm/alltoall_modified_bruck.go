package algorithm

import "slices"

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
	var moving []int
	for bit := 1; bit < p.Size; bit *= 2 {
		// The longest distance comes first, so that blocks which adjoin in a message
		// adjoin where they rest.
		moving = moving[:0]
		for distance := bit; distance < p.Size; distance = (distance + 1) | bit {
			moving = append(moving, distance)
		}
		slices.Reverse(moving)
		leaving, arriving := p.partials.take(p, at(len(moving))), p.arrivals.take(p, at(len(moving)))
		// The blocks that move for the first time form one pattern, and the rest another.
		p.CopyAll(func(yield func(dst, src ref) bool) {
			for i, distance := range moving {
				if distance&(bit-1) == 0 && !yield(at.part(leaving, i), at.part(unsent, p.ahead(distance))) {
					return
				}
			}
			for i, distance := range moving {
				if distance&(bit-1) != 0 && !yield(at.part(leaving, i), rest(distance)) {
					return
				}
			}
		})
		p.Send(p.ahead(bit), leaving)
		p.Receive(p.ahead(-bit), arriving)
		p.CopyAll(func(yield func(dst, src ref) bool) {
			for i, distance := range moving {
				if !yield(rest(distance), at.part(arriving, i)) {
					return
				}
			}
		})
	}
	p.keepOwnBlock()
}
