package algorithm

import "math/bits"

// ReduceScatterButterfly halves the vector between nearest ranks first, which
// keeps rank order but leaves each share on the rank of the mirrored number; a
// last exchange takes it home. If p is no power of two, surplus ranks first fold
// into a neighbor. It also serves ReduceScatterBlock. (Träff, "An Improved
// Algorithm for (Non-commutative) Reduce-scatter with an Application", 2005.)
//
//	Cost: at most (log₂ p′ + 1)α + n(β + γ); folding adds at most α + 2n(β + γ).
//	      Scratch is at most n, or 3n with folding.
var ReduceScatterButterfly = &Algorithm{name: "ReduceScatterButterfly", build: reduceScatterButterfly}

func reduceScatterButterfly(p *plan) {
	c := newCube(p.Size, 0)
	lowestFirst := c.bits()
	p.reduceScatterOnCube(c, lowestFirst, func(corner int) int {
		return int(bits.Reverse(uint(corner)) >> (bits.UintSize - len(lowestFirst)))
	})
}
