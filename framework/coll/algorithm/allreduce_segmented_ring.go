package algorithm

// AllreduceSegmentedRing cuts the vector into slabs of p segments and sends one
// after another round the ring, as [AllreduceRing] does the whole. A segment is
// then still in the cache when it is reduced and passed on.
//
//	Needs: a commutative operator; a segment size, and p full segments.
//	Cost:  2(p-1)α + n(2β + γ)(p-1)/p for one slab; more slabs follow in a
//	       pipeline. Scratch is a few segments in place, and otherwise none.
var AllreduceSegmentedRing = &Algorithm{
	name:  "AllreduceSegmentedRing",
	needs: commutative | segmentPerRank,
	uses:  SegmentBytes,
	build: allreduceSegmentedRing,
}

func allreduceSegmentedRing(p *plan) {
	unit := elementBytes(&p.Scalars)
	slabBytes := p.Size * wholeUnits(p.tuning.SegmentBytes, unit)
	p.LimitInFlight(pipelineDepth, pipelineDepth)
	for offset, bytes := range segments(p.Bytes, slabBytes, unit, max(1, maxSegments/p.Size)) {
		p.ringAllreduce(p.operand(p.Bytes).Slice(offset, bytes), output(p.Bytes).Slice(offset, bytes))
	}
}
