package algorithm

// BarrierDoubleRing passes a token twice round a ring: once to learn that all
// have arrived, and once to say so.
//
//	Cost: 2pα.
var BarrierDoubleRing = &Algorithm{name: "BarrierDoubleRing", build: barrierDoubleRing}

func barrierDoubleRing(p *plan) {
	if p.Size == 1 {
		return
	}
	r := relay{plan: p}
	for range 2 {
		if p.Rank == 0 {
			r.tell(p.ahead(1))
		}
		r.hear(p.ahead(-1))
		if p.Rank != 0 {
			r.tell(p.ahead(1))
		}
	}
}
