package algorithm

// BarrierRecursiveDoubling has ranks that differ in one bit signal each other,
// one bit after another. If p is no power of two, surplus ranks report to a
// neighbor, which releases them.
//
//	Cost: α log₂ p′; surplus ranks add at most 2α.
var BarrierRecursiveDoubling = &Algorithm{name: "BarrierRecursiveDoubling", build: barrierRecursiveDoubling}

func barrierRecursiveDoubling(p *plan) {
	c, r := newCube(p.Size, 0), relay{plan: p}
	if c.isGuest(p.Rank) {
		r.tell(p.Rank ^ 1)
		r.hear(p.Rank ^ 1)
		return
	}
	if c.paired(p.Rank) {
		r.hear(p.Rank ^ 1)
	}
	for _, bit := range c.bits() {
		r.tell(c.across(p.Rank, bit))
		r.hear(c.across(p.Rank, bit))
	}
	if c.paired(p.Rank) {
		r.tell(p.Rank ^ 1)
	}
}
