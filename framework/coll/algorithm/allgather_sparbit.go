package algorithm

// AllgatherSparbit sends every block down a binomial tree of its own, all trees
// at once. Distances halve as the data doubles, so the most goes to the nearest
// rank. Each block is a message, and is never copied. It also serves Allgatherv.
// (Loch and Koslovski, "Sparbit: a new logarithmic-cost and data locality-aware
// MPI Allgather algorithm", 2021.)
//
//	Cost: at most lg α + (p-1)bβ.
var AllgatherSparbit = &Algorithm{name: "AllgatherSparbit", build: allgatherSparbit}

func allgatherSparbit(p *plan) {
	for distance := floorPowerOfTwo(p.Size); distance > 0; distance /= 2 {
		for behind := 0; behind+distance < p.Size; behind += 2 * distance {
			p.Send(p.ahead(distance), p.gathered(p.ahead(-behind)))
			p.Receive(p.ahead(-distance), p.gathered(p.ahead(-behind-distance)))
		}
	}
	p.keepContribution()
}
