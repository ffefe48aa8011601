package algorithm

import "slices"

// ReduceScatterRecursiveDoubling merges runs of 1, 2, 4, ... ranks in pairs. In
// each merge two ranks swap each other's share and those of all ranks outside
// the merged run. If p is no power of two, surplus ranks first fold into a
// neighbor, which sends them their share. It also serves ReduceScatterBlock.
// (Thakur, Rabenseifner and Gropp, "Optimization of Collective Communication
// Operations in MPICH", 2005.)
//
//	Cost: at most log₂ p′(α + nβ + nγ); folding adds at most 2α + nβ + nγ.
//	      Scratch is at most 3n unless n is small.
var ReduceScatterRecursiveDoubling = &Algorithm{
	name:  "ReduceScatterRecursiveDoubling",
	build: reduceScatterRecursiveDoubling,
}

func reduceScatterRecursiveDoubling(p *plan) {
	operand, at, result := p.shares()
	c := newCube(p.Size, 0)
	if c.isGuest(p.Rank) {
		p.Send(p.Rank^1, operand)
		p.Receive(p.Rank^1, result)
		return
	}
	work, corners, own := p.Scratch(operand.Bytes), cornerShares(c, at), c.corner(p.Rank)
	held := p.foldIn(c, operand, work.Slice)
	for _, bit := range c.bits() {
		first := own &^ (2*bit - 1)
		// needs lists the runs of corners whose shares a corner still has use for.
		needs := func(corner int) [][2]int {
			runs := [][2]int{{corner, corner + 1}, {0, first}, {first + 2*bit, c.corners}}
			return slices.DeleteFunc(runs, func(run [2]int) bool { return run[0] == run[1] })
		}
		peer := c.across(p.Rank, bit)
		for _, run := range needs(own ^ bit) {
			p.Send(peer, corners.span(held, run[0], run[1]))
		}
		for _, run := range needs(own) {
			p.absorb(peer, corners.span(work, run[0], run[1]), corners.span(held, run[0], run[1]))
		}
		held = work
	}
	p.handOut(corners.part(held, own), at, c.first(own), c.first(own+1), result)
}
