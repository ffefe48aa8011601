package algorithm

// InterAllgather has every rank send its block to every remote rank. It also
// serves Allgatherv.
//
//	Cost: α + max(p, q)bβ.
var InterAllgather = &Algorithm{
	name:  "InterAllgather",
	needs: intercommunicator,
	build: func(p *plan) { p.exchangeWithRemote(func(int) ref { return input(p.Bytes) }) },
}
