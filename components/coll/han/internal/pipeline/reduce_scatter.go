package pipeline

// ReduceScatter combines each segment within each node. The senders reduce-scatter it, and
// hand the pieces of their node's part to their owners. It also serves ReduceScatterBlock.
//
//	Needs: a commutative operator.
//	Cost:  n(N-1)/N on a link if the shares are equal, in lg N rounds.
var ReduceScatter Algorithm = func(p *plan) {
	shares, offsets := p.shares(), make([]int, p.Size)
	for rank := range p.Size - 1 {
		offsets[rank+1] = offsets[rank] + p.blockBytes(rank)
	}
	operand, result := p.operand(shares.bytes), output(p.blockBytes(p.Rank))
	if p.InPlace {
		result = p.Scratch(result.Bytes) // later segments have yet to read the output
	}
	for segment := range p.segments(shares.bytes) {
		packing, sender := p.pack(shares, segment), p.sender(p.node)
		p.CopyAll(packing.pairs(func(c piece) (dst, src ref) { return c.packed, c.in(operand.Slice(offsets[c.rank], 0)) }))
		p.passUp(p.withinNode(sender), packing.data, packing.data)
		if p.Rank == sender {
			p.reduceScatterAcross(packing.data, packing.start)
		}
		for c := range packing.pieces(p.node, p.node+1) {
			switch {
			case p.Rank == sender && p.Rank == c.rank:
				p.Copy(c.in(result), c.packed)
			case p.Rank == sender:
				p.Send(c.rank, c.packed)
			case p.Rank == c.rank:
				p.Receive(sender, c.in(result))
			}
		}
	}
	p.Copy(output(result.Bytes), result)
}
