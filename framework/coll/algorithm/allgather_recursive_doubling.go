package algorithm

// AllgatherRecursiveDoubling has ranks that differ in one bit swap all the
// blocks they have, one bit after another. It does not serve Allgatherv.
//
//	Needs: p a power of two.
//	Cost:  lg α + (p-1)bβ.
var AllgatherRecursiveDoubling = &Algorithm{
	name:  "AllgatherRecursiveDoubling",
	needs: powerOfTwoRanks,
	build: allgatherRecursiveDoubling,
}

func allgatherRecursiveDoubling(p *plan) {
	if p.Size > 1 {
		p.Send(p.Rank^1, p.contribution())
		p.Receive(p.Rank^1, p.gathered(p.Rank^1))
	}
	p.keepContribution()
	for bit := 2; bit < p.Size; bit *= 2 {
		group := func(rank int) ref { return output(0).Slice(rank&^(bit-1)*p.Bytes, bit*p.Bytes) }
		p.Send(p.Rank^bit, group(p.Rank))
		p.Receive(p.Rank^bit, group(p.Rank^bit))
	}
}
