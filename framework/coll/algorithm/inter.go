package algorithm

import (
	"github.com/mica-mpi/mica/framework/coll/schedule"
	"github.com/mica-mpi/mica/framework/coll/tree"
)

// hungFrom makes a rank of the remote group the parent of a local tree's root.
func (p *plan) hungFrom(remoteRank int, node tree.Node) tree.Node {
	if node.Parent == tree.None {
		node.Parent = p.remote(remoteRank)
	}
	return node
}

// localTree is the ordered binomial tree of the local group, rooted at rank 0.
func (p *plan) localTree() tree.Node { return tree.InOrderBinomial(p.Rank, p.Size, 0) }

// rooted builds a rooted operation of an intercommunicator from the part of
// the root and that of the other group. The rest of the root's group has none.
func rooted(atRoot, inOtherGroup func(*plan)) func(*plan) {
	return func(p *plan) {
		switch p.Root {
		case schedule.RootHere:
			atRoot(p)
		case schedule.RootElsewhere:
		default:
			inOtherGroup(p)
		}
	}
}

// exchangeWithRemote swaps a block with every remote rank. Each rank starts
// with a different one, to spread the load.
func (p *plan) exchangeWithRemote(outgoing func(remoteRank int) ref) {
	for i := range p.RemoteSize {
		rank := (p.Rank + i) % p.RemoteSize
		p.Send(p.remote(rank), outgoing(rank))
		p.Receive(p.remote(rank), p.receiveSide().block(rank))
	}
}
