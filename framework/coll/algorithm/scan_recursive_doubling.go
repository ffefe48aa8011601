package algorithm

// ScanRecursiveDoubling has every rank, in round k, pass its result so far to
// the rank 2ᵏ above, which doubles the run of ranks that each result covers.
// (Hillis and Steele, "Data Parallel Algorithms", 1986.)
//
//	Cost: at most lg(α + nβ + nγ). Scratch is at most 2n unless n is small.
var ScanRecursiveDoubling = &Algorithm{name: "ScanRecursiveDoubling", build: scanRecursiveDoubling}

func scanRecursiveDoubling(p *plan) {
	result, held := output(p.Bytes), p.operand(p.Bytes)
	for distance := 1; distance < p.Size; distance *= 2 {
		if p.Rank+distance < p.Size {
			p.Send(p.Rank+distance, held)
		}
		if p.Rank >= distance {
			p.absorb(p.Rank-distance, result, held)
			held = result
		}
	}
	p.Copy(result, held)
}
