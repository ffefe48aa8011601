package algorithm

// BarrierBruck is the dissemination barrier: in round k every rank signals the
// rank 2ᵏ ahead, and so has then heard, at some remove, from twice as many.
// (Hensgen, Finkel and Manber, "Two Algorithms for Barrier Synchronization",
// 1988.)
//
//	Cost: lg α.
var BarrierBruck = &Algorithm{name: "BarrierBruck", build: barrierBruck}

func barrierBruck(p *plan) {
	r := relay{plan: p}
	for distance := 1; distance < p.Size; distance *= 2 {
		r.tell(p.ahead(distance))
		r.hear(p.ahead(-distance))
	}
}
