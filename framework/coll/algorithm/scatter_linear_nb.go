package algorithm

// ScatterLinearNB has the root start its sends to all ranks at once, or up to
// MaxRequests at a time. It also serves Scatterv.
//
//	Cost: α + (p-1)bβ, and the waits for the window.
var ScatterLinearNB = &Algorithm{
	name:  "ScatterLinearNB",
	uses:  MaxRequests,
	build: func(p *plan) { p.scatterDirectly(p.tuning.MaxRequests) },
}
