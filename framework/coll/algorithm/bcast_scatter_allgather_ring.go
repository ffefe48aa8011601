package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastScatterAllgatherRing scatters p parts of the buffer down a binomial tree
// and then passes them round a ring. No rank is sent what it has from the
// scatter. (Van de Geijn's broadcast, as given by Thakur, Rabenseifner and
// Gropp, "Optimization of Collective Communication Operations in MPICH", 2005.)
//
//	Needs: a byte for each rank.
//	Cost:  at most (lg + p - 1)α + 2nβ(p-1)/p.
var BcastScatterAllgatherRing = &Algorithm{
	name:  "BcastScatterAllgatherRing",
	needs: bytePerRank,
	build: bcastScatterAllgatherRing,
}

func bcastScatterAllgatherRing(p *plan) {
	data, at := output(p.Bytes), fairParts(p.Bytes, 1, p.Size)
	p.scatterParts(data, at, p.Rank, p.Size, p.Root, func(rank int) int { return rank })
	lacks := func(rank, part int) bool {
		first, end := tree.InOrderBinomialSpan(rank, p.Size, p.Root)
		return part < first || part >= end
	}
	for round := range p.Size - 1 {
		if part := p.ahead(-round); lacks(p.ahead(1), part) {
			p.Send(p.ahead(1), at.part(data, part))
		}
		if part := p.ahead(-round - 1); lacks(p.Rank, part) {
			p.Receive(p.ahead(-1), at.part(data, part))
		}
	}
}
