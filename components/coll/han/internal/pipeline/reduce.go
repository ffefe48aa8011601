package pipeline

// Reduce combines each segment up a tree within each node, and then up one over the nodes.
//
//	Needs: a commutative operator, or a placement in order.
//	Cost:  n on a link, or 2n if the operator does not commute, in lg N + 1 rounds.
var Reduce Algorithm = func(p *plan) {
	for segment := range p.segments(p.Bytes) {
		work := segment.of(output(p.Bytes))
		if p.Rank != p.Root {
			work = p.take(work.Bytes)
		}
		p.reduce(p.Root, segment.of(p.operand(p.Bytes)), work)
	}
}

// reduce leaves the result in the root's work. There are two nodes, so it has a child.
func (p *plan) reduce(root int, operand, work ref) {
	across, sender := p.acrossNodes(root)
	p.passUp(across, p.passUp(p.withinNode(sender), operand, work), work)
}
