package algorithm

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

// pipelineDepth is how many segments are in flight between two ranks: enough
// to hide the latency of one, and few enough to keep matching queues short.
const pipelineDepth = 4

// segmentLimit is maxSegments, lowered for a tree so wide that its root would
// otherwise have millions of steps.
func (p *plan) segmentLimit() int {
	const wide = 64
	fanout := min(p.Size, max(p.tuning.TreeFanout, p.tuning.ChainFanout, p.tuning.Radix))
	return max(1, maxSegments*wide/max(wide, fanout))
}

// broadcast passes data down a tree, each segment as soon as it has arrived.
func (p *plan) broadcast(node tree.Node, data ref) {
	p.LimitInFlight(pipelineDepth, pipelineDepth)
	for offset, bytes := range segments(data.Bytes, p.tuning.SegmentBytes, 1, p.segmentLimit()) {
		segment := data.Slice(offset, bytes)
		if node.Parent != tree.None {
			p.Receive(node.Parent, segment)
		}
		for _, child := range node.Children {
			p.Send(child, segment)
		}
	}
	p.LimitInFlight(0, 0)
}

// reduceUp combines operand with the children's results, segment by segment,
// and sends each segment on to the parent. A root's result is left in work.
func (p *plan) reduceUp(node tree.Node, operand ref, work workspace) {
	p.LimitInFlight(p.tuning.MaxRequests, pipelineDepth)
	unit := elementBytes(&p.Scalars)
	for offset, bytes := range segments(operand.Bytes, p.tuning.SegmentBytes, unit, p.segmentLimit()) {
		held := operand.Slice(offset, bytes)
		if len(node.Children) > 0 {
			dst := work(offset, bytes)
			for _, child := range node.Children {
				p.absorb(child, dst, held)
				held = dst
			}
		} else if node.Parent == tree.None {
			p.Copy(work(offset, bytes), held)
		}
		if node.Parent != tree.None {
			p.Send(node.Parent, held)
		}
	}
	p.LimitInFlight(0, 0)
}

// transient is the workspace of a rank that only passes its results on.
func (p *plan) transient(_, bytes int) ref { return p.partials.take(p, bytes) }

// reduceToRoot is Reduce over a tree.
func (p *plan) reduceToRoot(node tree.Node) {
	if p.Rank == p.Root {
		p.reduceUp(node, p.operand(p.Bytes), output(p.Bytes).Slice)
	} else {
		p.reduceUp(node, p.operand(p.Bytes), p.transient)
	}
}

// reduceThenBroadcast is Allreduce up an ordered tree and down it again.
func (p *plan) reduceThenBroadcast(node tree.Node) {
	result := output(p.Bytes)
	p.reduceUp(node, p.operand(p.Bytes), result.Slice)
	p.broadcast(lastChildFirst(node), result)
}

// lastChildFirst reverses the children, which in an in-order binomial tree
// puts the deepest subtrees first.
func lastChildFirst(node tree.Node) tree.Node {
	node.Children = slices.Clone(node.Children)
	slices.Reverse(node.Children)
	return node
}

// synchronize is Barrier over a tree: arrivals go up and the release comes down.
func (p *plan) synchronize(node tree.Node) {
	var heard []stepID
	for _, child := range node.Children {
		heard = append(heard, p.Receive(child, signal))
	}
	if node.Parent != tree.None {
		p.After(p.Send(node.Parent, signal), heard...)
		heard = []stepID{p.Receive(node.Parent, signal)}
	}
	if len(node.Children) > 0 {
		released := p.Join(heard...)
		for _, child := range slices.Backward(node.Children) {
			p.After(p.Send(child, signal), released)
		}
	}
}
