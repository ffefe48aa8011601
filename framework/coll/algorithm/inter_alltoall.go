package algorithm

// InterAlltoall has every rank send each remote rank its block. It also serves
// Alltoallv and Alltoallw.
//
//	Cost: α + max(p, q)bβ.
var InterAlltoall = &Algorithm{
	name:  "InterAlltoall",
	needs: intercommunicator,
	build: func(p *plan) { p.exchangeWithRemote(p.inputSide().block) },
}
