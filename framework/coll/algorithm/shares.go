package algorithm

// shares returns a reduce-scatter's operand, how that divides among the local
// ranks, and where this rank's share of the result goes.
func (p *plan) shares() (operand ref, at partition, result ref) {
	at = p.outputSide().packing()
	return p.operand(at(p.Size)), at, output(at(p.Rank+1) - at(p.Rank))
}

// cornerShares groups the shares of the ranks by the corner that stands for them.
func cornerShares(c cube, at partition) partition {
	return func(corner int) int { return at(c.first(corner)) }
}

// reduceScatterOnCube is a reduce-scatter by recursive halving along the given
// bits. That leaves each corner with the shares of its counterpart, a relation
// that must be symmetric.
func (p *plan) reduceScatterOnCube(c cube, bits []int, counterpart func(corner int) int) {
	operand, at, result := p.shares()
	work := p.nestedScratch()
	held, other := p.foldIn(c, operand, work), counterpart(c.corner(p.Rank))
	if !c.isGuest(p.Rank) {
		last := work
		if other == c.corner(p.Rank) && !c.paired(p.Rank) {
			last = func(int, int) ref { return result }
		}
		held = p.halve(p.halvings(c, cornerShares(c, at), bits), held, work, last)
		p.handOut(held, at, c.first(other), c.first(other+1), result)
	}
	if holder := c.host(other); holder != p.Rank {
		p.Receive(holder, result)
	}
}

// handOut gives the ranks [first, end) their shares, which held consists of.
// This rank's, if among them, goes to result.
func (p *plan) handOut(held ref, at partition, first, end int, result ref) {
	share := func(rank int) ref { return held.Slice(at(rank)-at(first), at(rank+1)-at(rank)) }
	for rank := first; rank < end; rank++ {
		if rank != p.Rank {
			p.Send(rank, share(rank))
		}
	}
	if first <= p.Rank && p.Rank < end {
		p.Copy(result, share(p.Rank))
	}
}
