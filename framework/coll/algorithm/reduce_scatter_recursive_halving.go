package algorithm

import "slices"

// ReduceScatterRecursiveHalving has ranks half the communicator apart swap the
// halves of the vector that the other's side needs, then ranks a quarter apart,
// and so on. If p is no power of two, surplus ranks first fold into a neighbor,
// which sends them their share. It also serves ReduceScatterBlock. (Thakur,
// Rabenseifner and Gropp, "Optimization of Collective Communication Operations
// in MPICH", 2005.)
//
//	Needs: a commutative operator.
//	Cost:  α log₂ p′ + n(β + γ)(p-1)/p; folding adds at most 2α + 2n(β + γ).
//	       Scratch is below n, or 3n with folding.
var ReduceScatterRecursiveHalving = &Algorithm{
	name:  "ReduceScatterRecursiveHalving",
	needs: commutative,
	build: reduceScatterRecursiveHalving,
}

func reduceScatterRecursiveHalving(p *plan) {
	c := newCube(p.Size, 0)
	highestFirst := c.bits()
	slices.Reverse(highestFirst)
	p.reduceScatterOnCube(c, highestFirst, func(corner int) int { return corner })
}
