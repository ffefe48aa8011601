package algorithm

// AllreduceRing cuts the vector into p parts. Each goes round the ring once to
// be reduced and once more to be shared. With fewer elements than ranks, some
// parts are empty. (Patarasuk and Yuan, "Bandwidth Optimal All-reduce
// Algorithms for Clusters of Workstations", 2009.)
//
//	Needs: a commutative operator.
//	Cost:  2(p-1)α + n(2β + γ)(p-1)/p. Scratch is a few parts in place, and
//	       otherwise none.
var AllreduceRing = &Algorithm{
	name:  "AllreduceRing",
	needs: commutative,
	build: func(p *plan) { p.ringAllreduce(p.operand(p.Bytes), output(p.Bytes)) },
}
