package pipeline

// Allreduce combines each segment within each node. The nodes then reduce-scatter and
// allgather it, and each passes the result to its ranks. If the operator does not commute,
// a segment is instead reduced to one node, each in turn, and broadcast from there.
//
//	Needs: a commutative operator, or a placement in order.
//	Cost:  2n(N-1)/N on a link, or up to 3n if the operator does not commute, in 2 lg N rounds.
var Allreduce Algorithm = func(p *plan) {
	for segment := range p.segments(p.Bytes) {
		operand, result := segment.of(p.operand(p.Bytes)), segment.of(output(p.Bytes))
		if !p.Commutative {
			root := p.sender(p.segment % len(p.Members))
			p.reduce(root, operand, result)
			p.broadcast(root, result)
			continue
		}
		sender := p.sender(p.node)
		within := p.withinNode(sender)
		if held := p.passUp(within, operand, result); p.Rank == sender {
			start := func(node int) int { return cut{node, len(p.Members), p.ElementBytes}.start(result.Bytes) }
			p.Copy(result, held)
			p.reduceScatterAcross(result, start)
			p.allgatherAcross(result, start)
		}
		p.passDown(within, result)
	}
}
