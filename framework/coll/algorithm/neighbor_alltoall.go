package algorithm

// NeighborAlltoall sends each destination its block and receives a block from
// every source. It also serves NeighborAlltoallv and NeighborAlltoallw.
//
//	Cost: α + dbβ for d neighbors.
var NeighborAlltoall = &Algorithm{
	name:  "NeighborAlltoall",
	build: func(p *plan) { p.exchangeWithNeighbors(p.inputSide().buffer) },
}

// exchangeWithNeighbors starts all messages at once. Those between the same two
// ranks pair in order, so on a grid the sends go in the order of the blocks that
// they land in.
func (p *plan) exchangeWithNeighbors(outgoing func(block int) ref) {
	for block, source := range p.Sources {
		if source >= 0 {
			p.Receive(source, p.receiveSide().buffer(block))
		}
	}
	for block := range p.Destinations {
		if p.Grid {
			block ^= 1
		}
		if destination := p.Destinations[block]; destination >= 0 {
			p.Send(destination, outgoing(block))
		}
	}
}
