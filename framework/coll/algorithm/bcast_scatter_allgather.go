package algorithm

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

// BcastScatterAllgather scatters p′ parts of the buffer down a binomial tree
// and reassembles them by recursive doubling. No rank is sent what it has from
// the scatter. If p is no power of two, the surplus ranks are told last.
// (Thakur, Rabenseifner and Gropp, "Optimization of Collective Communication
// Operations in MPICH", 2005.)
//
//	Needs: a byte for each rank.
//	Cost:  at most 2α log₂ p′ + 2nβ(p′-1)/p′; surplus ranks add α + nβ.
var BcastScatterAllgather = &Algorithm{
	name:  "BcastScatterAllgather",
	needs: bytePerRank,
	build: bcastScatterAllgather,
}

func bcastScatterAllgather(p *plan) {
	c, data := newCube(p.Size, p.Root), output(p.Bytes)
	if !c.isGuest(p.Rank) {
		at := fairParts(p.Bytes, 1, c.corners)
		own, root := c.corner(p.Rank), c.corner(p.Root)
		p.scatterParts(data, at, own, c.corners, root, c.host)
		for _, bit := range c.bits() {
			lacks := func(corner int) bool {
				first, end := tree.InOrderBinomialSpan(corner, c.corners, root)
				return end-first <= bit
			}
			group := func(corner int) ref { return at.span(data, corner&^(bit-1), corner&^(bit-1)+bit) }
			if lacks(own ^ bit) {
				p.Send(c.across(p.Rank, bit), group(own))
			}
			if lacks(own) {
				p.Receive(c.across(p.Rank, bit), group(own^bit))
			}
		}
	}
	p.foldOut(c, data)
}

// scatterParts hands each member of an in-order binomial tree the parts of data
// that belong to its subtree. rankOf gives the rank of a member.
func (p *plan) scatterParts(data ref, at partition, own, members, root int, rankOf func(int) int) {
	parts := func(member int) ref {
		first, end := tree.InOrderBinomialSpan(member, members, root)
		return at.span(data, first, end)
	}
	node := tree.InOrderBinomial(own, members, root)
	if node.Parent != tree.None {
		p.Receive(rankOf(node.Parent), parts(own))
	}
	for _, child := range slices.Backward(node.Children) {
		p.Send(rankOf(child), parts(child))
	}
}
