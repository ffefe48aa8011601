package algorithm

// NeighborAllgather sends the input to every destination and receives a block
// from every source. It also serves NeighborAllgatherv.
//
//	Cost: α + dbβ for d neighbors.
var NeighborAllgather = &Algorithm{
	name:  "NeighborAllgather",
	build: func(p *plan) { p.exchangeWithNeighbors(func(int) ref { return input(p.Bytes) }) },
}
