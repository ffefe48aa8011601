package algorithm

// AllgatherRing passes every block once round a ring. It also serves Allgatherv.
//
//	Cost: (p-1)(α + bβ).
var AllgatherRing = &Algorithm{
	name: "AllgatherRing",
	build: func(p *plan) {
		p.ringAllgather(p.gathered)
		p.keepContribution()
	},
}
