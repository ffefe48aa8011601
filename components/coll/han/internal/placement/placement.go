// Package placement says which ranks of a communicator share a node.
package placement

import (
	"iter"
	"slices"
)

// Placement is the same on every rank, and immutable. Nodes are numbered in the order
// of their lowest ranks.
type Placement struct {
	// Members has each node's ranks, ascending. The first is its leader.
	Members [][]int
	// Node has each rank's node.
	Node []int
	// MostMembers is the ranks of the fullest node.
	MostMembers int
	// InOrder means that each node's ranks are consecutive, so that combining within
	// the nodes and then across them keeps rank order.
	InOrder bool
}

// New returns the placement in which ranks share a node if nodeOf gives them one value.
func New(ranks int, nodeOf func(rank int) int) *Placement {
	p := &Placement{Node: make([]int, ranks)}
	numbers := map[int]int{}
	for rank := range ranks {
		node, seen := numbers[nodeOf(rank)]
		if !seen {
			node, p.Members = len(p.Members), append(p.Members, nil)
			numbers[nodeOf(rank)] = node
		}
		p.Node[rank], p.Members[node] = node, append(p.Members[node], rank)
		p.MostMembers = max(p.MostMembers, len(p.Members[node]))
	}
	p.InOrder = slices.IsSorted(p.Node)
	return p
}

// Even reports whether all nodes have as many ranks.
func (p *Placement) Even() bool { return p.MostMembers*len(p.Members) == len(p.Node) }

// Local returns a rank's position among its node's members.
func (p *Placement) Local(rank int) int {
	local, _ := slices.BinarySearch(p.Members[p.Node[rank]], rank)
	return local
}

// Leaders returns the lowest rank of each node.
func (p *Placement) Leaders() []int {
	leaders := make([]int, len(p.Members))
	for node, members := range p.Members {
		leaders[node] = members[0]
	}
	return leaders
}

// ByNode yields all ranks in node order: the members of one node after another.
func (p *Placement) ByNode() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, members := range p.Members {
			for _, rank := range members {
				if !yield(rank) {
					return
				}
			}
		}
	}
}
