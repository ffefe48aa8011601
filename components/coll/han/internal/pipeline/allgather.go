package pipeline

import "github.com/mica-mpi/mica/framework/coll/schedule"

// Allgather collects each node's part of a segment on its sender. The senders allgather the
// segment and pass it to their ranks, which copy it into place. It also serves Allgatherv.
//
//	Cost: n(N-1)/N on a link if the shares are equal, in lg N rounds.
var Allgather Algorithm = func(p *plan) {
	own := input(p.blockBytes(p.Rank))
	if p.InPlace {
		// Read from the output, it would wait for each earlier segment to be copied there.
		own = p.Scratch(own.Bytes)
		p.Copy(own, p.gathered(p.Rank))
	}
	shares := p.shares()
	for segment := range p.segments(shares.bytes) {
		packing, sender := p.pack(shares, segment), p.sender(p.node)
		for c := range packing.pieces(p.node, p.node+1) {
			switch {
			case p.Rank == sender && p.Rank == c.rank:
				p.Copy(c.packed, c.in(own))
			case p.Rank == sender:
				p.Receive(c.rank, c.packed)
			case p.Rank == c.rank:
				p.Send(sender, c.in(own))
			}
		}
		if p.Rank == sender {
			p.allgatherAcross(packing.data, packing.start)
		}
		p.passDown(p.withinNode(sender), packing.data)
		p.CopyAll(packing.pairs(func(c piece) (dst, src ref) { return c.in(p.gathered(c.rank)), c.packed }))
	}
}

// gathered returns a rank's block of the output.
func (p *plan) gathered(rank int) ref {
	if len(p.OutputBlocks) > 0 {
		return ref{Area: schedule.Output, Block: rank, Bytes: p.OutputBlocks[rank]}
	}
	return output(p.Bytes).Slice(rank*p.Bytes, p.Bytes)
}
