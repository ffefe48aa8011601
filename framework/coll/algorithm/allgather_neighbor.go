package algorithm

// AllgatherNeighbor pairs adjacent ranks, which swap blocks. Then each rank
// turns to its two ring neighbors alternately, and swaps the two blocks that it
// got last. It also serves Allgatherv, with one message for each block. (Chen,
// Zhang, Zhang and Yuan, "Performance Evaluation of Allgather Algorithms on
// Terascale Linux Cluster with Fast Ethernet", 2005.)
//
//	Needs: an even p.
//	Cost:  (p/2)α + (p-1)bβ.
var AllgatherNeighbor = &Algorithm{name: "AllgatherNeighbor", needs: evenRanks, build: allgatherNeighbor}

func allgatherNeighbor(p *plan) {
	mate := p.Rank ^ 1
	p.Send(mate, p.contribution())
	p.Receive(mate, p.gathered(mate))
	p.keepContribution()

	pair := func(distance int) []ref {
		first := p.ahead(2*distance) &^ 1
		return p.outputSide().ranges(first, first+2)
	}
	latest, direction := pair(0), p.Rank-mate
	for round := 1; round < p.Size/2; round++ {
		peer := p.ahead(direction)
		for _, blocks := range latest {
			p.Send(peer, blocks)
		}
		latest = pair(direction * ((round + 1) / 2))
		for _, blocks := range latest {
			p.Receive(peer, blocks)
		}
		direction = -direction
	}
}
