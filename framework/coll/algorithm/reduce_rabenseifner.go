package algorithm

import "slices"

// ReduceRabenseifner reduces and scatters by recursive halving, then gathers
// the parts up a binomial tree. If p is no power of two, surplus ranks first
// fold into a neighbor. (Rabenseifner, "Optimization of Collective Reduction
// Operations", 2004.)
//
//	Needs: a commutative operator; p′ elements.
//	Cost:  2α log₂ p′ + n(2β + γ)(p′-1)/p′; folding adds at most α + nβ + nγ.
//	       Scratch is below 2n, or 3n with folding.
var ReduceRabenseifner = &Algorithm{
	name:  "ReduceRabenseifner",
	needs: commutative | elementPerCorner,
	build: reduceRabenseifner,
}

func reduceRabenseifner(p *plan) {
	c, work := newCube(p.Size, p.Root), p.nestedScratch()
	if p.Rank == p.Root {
		work = output(p.Bytes).Slice
	}
	for _, round := range slices.Backward(p.reduceByHalving(c, work)) {
		if (c.corner(p.Rank)^c.corner(p.Root))&round.bit != 0 {
			p.Send(round.peer, work(round.kept.offset, round.kept.bytes))
			return
		}
		p.Receive(round.peer, work(round.given.offset, round.given.bytes))
	}
}

// reduceByHalving leaves in the workspace of each host one fully reduced part
// of the vector, and returns the rounds that led there. A guest has none.
func (p *plan) reduceByHalving(c cube, work workspace) []halving {
	held := p.foldIn(c, p.operand(p.Bytes), work)
	if c.isGuest(p.Rank) {
		return nil
	}
	rounds := p.halvings(c, fairParts(p.Bytes, elementBytes(&p.Scalars), c.corners), c.bits())
	if len(rounds) == 0 {
		p.Copy(work(0, p.Bytes), held)
	}
	p.halve(rounds, held, work, work)
	return rounds
}
