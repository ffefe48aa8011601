package algorithm

// InterGather has each of the q ranks of the other group send its block to the
// root. It also serves Gatherv.
//
//	Cost: α + qbβ.
var InterGather = &Algorithm{
	name:  "InterGather",
	needs: intercommunicator,
	build: rooted(
		func(p *plan) {
			for rank := range p.RemoteSize {
				p.Receive(p.remote(rank), p.outputSide().block(rank))
			}
		},
		func(p *plan) { p.Send(p.remote(p.Root), input(p.Bytes)) },
	),
}
