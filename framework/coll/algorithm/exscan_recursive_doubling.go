package algorithm

// ExscanRecursiveDoubling is [ScanRecursiveDoubling] with two results on each
// rank: it passes on the one that includes its own operand, and keeps the other.
// Rank 0's output is untouched.
//
//	Cost: at most lg(α + nβ + 2nγ). Scratch is at most 3n unless n is small.
var ExscanRecursiveDoubling = &Algorithm{name: "ExscanRecursiveDoubling", build: exscanRecursiveDoubling}

func exscanRecursiveDoubling(p *plan) {
	result, inclusive := output(p.Bytes), p.operand(p.Bytes)
	for distance := 1; distance < p.Size; distance *= 2 {
		if p.Rank+distance < p.Size {
			p.Send(p.Rank+distance, inclusive)
		}
		sendsAgain := p.Rank+2*distance < p.Size
		switch {
		case p.Rank < distance:
		case distance == 1:
			inclusive = p.startExscan(sendsAgain)
		default:
			arrival := p.arrivals.take(p, p.Bytes)
			p.Receive(p.Rank-distance, arrival)
			if sendsAgain {
				p.Reduce(inclusive, arrival, inclusive)
			}
			p.Reduce(result, arrival, result)
		}
	}
}
