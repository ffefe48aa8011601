package algorithm

// ScanLinear passes the running result along the ranks in order.
//
//	Cost: (p-1)α + n(β + γ). In place, scratch is n.
var ScanLinear = &Algorithm{name: "ScanLinear", build: scanLinear}

func scanLinear(p *plan) {
	result, held := output(p.Bytes), p.operand(p.Bytes)
	if p.Rank > 0 {
		p.absorb(p.Rank-1, result, held)
		held = result
	}
	if p.Rank+1 < p.Size {
		p.Send(p.Rank+1, held)
	}
	p.Copy(result, held)
}
