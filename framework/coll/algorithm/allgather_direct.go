package algorithm

// AllgatherDirect has every rank send its block to every other. It also serves
// Allgatherv.
//
//	Cost: α + (p-1)bβ.
var AllgatherDirect = &Algorithm{name: "AllgatherDirect", build: allgatherDirect}

func allgatherDirect(p *plan) {
	for distance := 1; distance < p.Size; distance++ {
		p.Send(p.ahead(distance), p.contribution())
		p.Receive(p.ahead(-distance), p.gathered(p.ahead(-distance)))
	}
	p.keepContribution()
}
