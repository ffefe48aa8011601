package pipeline

// Bcast passes each segment down a tree over the nodes, and then down one within each.
//
//	Cost: n on a link, in lg N + 1 rounds.
var Bcast Algorithm = func(p *plan) {
	for segment := range p.segments(p.Bytes) {
		p.broadcast(p.Root, segment.of(output(p.Bytes)))
	}
}

func (p *plan) broadcast(root int, data ref) {
	across, sender := p.acrossNodes(root)
	p.passDown(across, data)
	p.passDown(p.withinNode(sender), data)
}
