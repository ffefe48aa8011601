package algorithm

// InterScatter has the root send each of the q ranks of the other group its
// block. It also serves Scatterv.
//
//	Cost: α + qbβ.
var InterScatter = &Algorithm{
	name:  "InterScatter",
	needs: intercommunicator,
	build: rooted(
		func(p *plan) {
			for rank := range p.RemoteSize {
				p.Send(p.remote(rank), p.inputSide().block(rank))
			}
		},
		func(p *plan) { p.Receive(p.remote(p.Root), output(p.Bytes)) },
	),
}
