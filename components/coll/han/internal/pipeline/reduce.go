package pipeline

import (
	"math/bits"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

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
	held := p.passUp(p.withinNode(sender), operand, work)
	if held = p.passUp(tree.Node{Parent: tree.None, Children: across.Children}, held, work); across.Parent == tree.None {
		return
	}
	// A node is a leaf of one tree. Those segments would fill its link ahead of the other
	// tree's, so each send waits for one of the other tree, about its depth earlier.
	send, lag := p.Send(across.Parent, held), (bits.Len(uint(len(p.Members)-1))+1)|1
	if len(p.sentUp) >= lag {
		p.After(send, p.sentUp[len(p.sentUp)-lag])
	}
	p.sentUp = append(p.sentUp, send)
}
