package algorithm

import "slices"

// AllreduceRabenseifner reduces and scatters by recursive halving, then shares
// the parts by recursive doubling. If p is no power of two, surplus ranks first
// fold into a neighbor, which tells them the result. (Rabenseifner,
// "Optimization of Collective Reduction Operations", 2004.)
//
//	Needs: a commutative operator; p′ elements.
//	Cost:  2α log₂ p′ + n(2β + γ)(p′-1)/p′; folding adds at most 2α + nβ + nγ.
//	       Scratch is below n, or 2n with folding.
var AllreduceRabenseifner = &Algorithm{
	name:  "AllreduceRabenseifner",
	needs: commutative | elementPerCorner,
	build: allreduceRabenseifner,
}

func allreduceRabenseifner(p *plan) {
	c, result := newCube(p.Size, 0), output(p.Bytes)
	for _, round := range slices.Backward(p.reduceByHalving(c, result.Slice)) {
		p.Send(round.peer, result.Slice(round.kept.offset, round.kept.bytes))
		p.Receive(round.peer, result.Slice(round.given.offset, round.given.bytes))
	}
	p.foldOut(c, result)
}
