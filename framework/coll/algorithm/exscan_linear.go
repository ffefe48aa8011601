package algorithm

// ExscanLinear passes the running result along the ranks in order, each keeping
// what it received. Rank 0's output is untouched.
//
//	Cost: (p-1)α + n(β + γ). Scratch is n, or 2n in place.
var ExscanLinear = &Algorithm{name: "ExscanLinear", build: exscanLinear}

func exscanLinear(p *plan) {
	passesOn, inclusive := p.Rank+1 < p.Size, p.operand(p.Bytes)
	if p.Rank > 0 {
		inclusive = p.startExscan(passesOn)
	}
	if passesOn {
		p.Send(p.Rank+1, inclusive)
	}
}

// startExscan receives the output from the rank below. If asked, it returns in
// scratch the combination of that with this rank's operand.
func (p *plan) startExscan(wantInclusive bool) (inclusive ref) {
	result := output(p.Bytes)
	arrival := result
	if p.InPlace {
		arrival = p.arrivals.take(p, p.Bytes)
	}
	p.Receive(p.Rank-1, arrival)
	if wantInclusive {
		inclusive = p.Scratch(p.Bytes)
		p.Reduce(inclusive, arrival, p.operand(p.Bytes))
	}
	p.Copy(result, arrival)
	return inclusive
}
