package algorithm

// AlltoallPairwise has a rank, in round d, send to the rank d ahead and receive
// from the rank d behind, and finish both before the next round. It also serves
// Alltoallv and Alltoallw.
//
//	Cost: (p-1)(α + bβ). In place, scratch is half the blocks.
var AlltoallPairwise = &Algorithm{name: "AlltoallPairwise", build: alltoallPairwise}

func alltoallPairwise(p *plan) {
	e := p.newExchange()
	var previous []stepID
	for distance := 1; distance < p.Size; distance++ {
		send, receive := e.swap(distance)
		p.After(send, previous...)
		p.After(receive, previous...)
		previous = []stepID{send, receive}
	}
	p.keepOwnBlock()
}
