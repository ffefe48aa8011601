package pipeline

import (
	"math/bits"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

// twoTrees returns a place in one of two binary trees that hang from the root. The inner
// ranks of each are leaves of the other, so with half of the segments in each, no rank
// sends more than it receives. (Sanders, Speck and Träff, "Two-tree algorithms for full
// bandwidth broadcast, reduction and scan", 2009.)
func twoTrees(rank, size, root, which int) tree.Node {
	others := size - 1
	if others == 0 {
		return tree.Node{Parent: tree.None}
	}
	// The others take positions 1 and up in a search tree whose leaves are the odd ones.
	rankAt := func(position int) int { return (root + 1 + (position-1+which)%others) % size }
	position := 1 << (bits.Len(uint(others)) - 1)
	if rank == root {
		return tree.Node{Parent: tree.None, Children: []int{rankAt(position)}}
	}
	own := ((rank-root-1+size)%size-which+others)%others + 1
	node := tree.Node{Parent: root}
	for position != own {
		node.Parent = rankAt(position)
		if left, right := below(position, others); own < position {
			position = left
		} else {
			position = right
		}
	}
	left, right := below(own, others)
	for _, child := range [...]int{left, right} {
		if child != own {
			node.Children = append(node.Children, rankAt(child))
		}
	}
	return node
}

// below returns the children of a position up to last, or the position itself for none.
func below(position, last int) (left, right int) {
	step := position & -position / 2
	for left = position - step; position+step > last; {
		step /= 2
	}
	return left, position + step
}

// spanning returns a place in the current segment's tree, with each member named by rankOf.
func (p *plan) spanning(member, size, root int, rankOf func(int) int) tree.Node {
	var node tree.Node
	if p.ElementBytes > 0 && !p.Commutative {
		node = tree.InOrderBinary(member, size, root)
	} else {
		node = twoTrees(member, size, root, p.segment%2)
	}
	if node.Parent != tree.None {
		node.Parent = rankOf(node.Parent)
	}
	for i, child := range node.Children {
		node.Children[i] = rankOf(child)
	}
	return node
}

// withinNode returns this rank's place in a tree over its node.
func (p *plan) withinNode(root int) tree.Node {
	members := p.Members[p.node]
	return p.spanning(p.local, len(members), p.Local(root), func(local int) int { return members[local] })
}

// acrossNodes returns this rank's place in a tree over the nodes' senders, which has
// none for other ranks, and the sender of this node. The root is its own node's.
func (p *plan) acrossNodes(root int) (node tree.Node, sender int) {
	senderOf := func(node int) int {
		if node == p.Node[root] {
			return root
		}
		return p.sender(node)
	}
	if sender = senderOf(p.node); sender != p.Rank {
		return tree.Node{Parent: tree.None}, sender
	}
	return p.spanning(p.node, len(p.Members), p.Node[root], senderOf), sender
}

// passDown sends data down a tree.
func (p *plan) passDown(node tree.Node, data ref) {
	if node.Parent != tree.None {
		p.Receive(node.Parent, data)
	}
	for _, child := range node.Children {
		p.Send(child, data)
	}
}

// passUp combines held with the children's results, in work, and sends that to the parent.
// It returns where the result is: held, if there are no children.
func (p *plan) passUp(node tree.Node, held, work ref) ref {
	for _, child := range node.Children {
		arrival := work
		if held == work {
			arrival = p.take(held.Bytes)
		}
		p.Receive(child, arrival)
		if child < p.Rank {
			p.Reduce(work, arrival, held)
		} else {
			p.Reduce(work, held, arrival)
		}
		held = work
	}
	if node.Parent != tree.None {
		p.Send(node.Parent, held)
	}
	return held
}
