package algorithm

// ReduceScatterRing sends each share once round a ring, gathering every rank's
// part of it and ending on its owner. It also serves ReduceScatterBlock.
//
//	Needs: a commutative operator.
//	Cost:  (p-1)(α + bβ + bγ). Scratch is a few shares.
var ReduceScatterRing = &Algorithm{
	name:  "ReduceScatterRing",
	needs: commutative,
	build: func(p *plan) {
		operand, at, result := p.shares()
		p.ringReduceScatter(operand, at, p.transient, result)
	},
}
