// Package tree places a rank in a spanning tree of a communicator, without
// building the rest of the tree: in time O(log size) plus the rank's children.
//
// Every function takes rank and root in [0, size). The ordered trees suit an
// operator that does not commute; see [Node].
package tree

// None is the parent of a root.
const None = -1

// Node is one rank's place in a tree.
//
// In an ordered tree every subtree is a run of consecutive ranks, and each
// child's run adjoins the ranks of the node and its earlier children. So
// combining the children in turn, a lower rank on the left and a higher one on
// the right, reduces in rank order. In the other trees the children come
// largest subtree first, which is the order for a broadcast.
type Node struct {
	Parent   int
	Children []int
}

// Linear is the ordered tree in which the root is the parent of all others.
func Linear(rank, size, root int) Node {
	if rank != root {
		return Node{Parent: root}
	}
	node := Node{Parent: None, Children: make([]int, 0, size-1)}
	for child := root + 1; child < size; child++ {
		node.Children = append(node.Children, child)
	}
	for child := root - 1; child >= 0; child-- {
		node.Children = append(node.Children, child)
	}
	return node
}

// Pipeline is the single chain root, root+1, ..., wrapping round to root-1.
func Pipeline(rank, size, root int) Node { return Chain(rank, size, root, 1) }

// Chain hangs the given number of chains from the root, at least one. Their
// lengths differ by one at most.
func Chain(rank, size, root, chains int) Node {
	chains = max(1, min(chains, size-1))
	length, longer := (size-1)/chains, (size-1)%chains
	return rotated(rank, size, root, func(place int) Node {
		if place == 0 {
			node := Node{Parent: None}
			for chain := range min(chains, size-1) {
				node.Children = append(node.Children, 1+chain*length+min(chain, longer))
			}
			return node
		}
		depth, links := place-1-longer*(length+1), length
		if depth < 0 {
			depth, links = place-1, length+1
		}
		depth %= links
		var node Node
		if depth > 0 {
			node.Parent = place - 1
		}
		if depth < links-1 {
			node.Children = []int{place + 1}
		}
		return node
	})
}

// Binary is a binary tree of least height. Counting from the root, the ranks
// at odd distances form its first subtree and those at even ones its second.
func Binary(rank, size, root int) Node {
	return rotated(rank, size, root, func(place int) Node {
		width := 1 // of place's level, which starts at width-1
		for 2*width-1 <= place {
			width *= 2
		}
		node := Node{Parent: None}
		if above := width / 2; place > 0 {
			node.Parent = above - 1 + (place-(width-1))%above
		}
		for child := place + width; child < size && child <= place+2*width; child += width {
			node.Children = append(node.Children, child)
		}
		return node
	})
}

// Binomial is the k-nomial tree of radix 2.
func Binomial(rank, size, root int) Node { return Knomial(rank, size, root, 2) }

// Knomial is the tree in which a rank finds its parent by clearing the lowest
// nonzero digit of its distance from the root. A radix below 2 counts as 2.
// The children come farthest first, so only the first subtree can be smaller
// than a later one, where the ranks run out.
func Knomial(rank, size, root, radix int) Node {
	radix = max(2, min(radix, size))
	return rotated(rank, size, root, func(place int) Node {
		node := Node{Parent: None}
		weight := 1
		for ; weight < size; weight *= radix {
			if digit := place / weight % radix; digit != 0 {
				node.Parent = place - digit*weight
				break
			}
		}
		for weight /= radix; weight > 0; weight /= radix {
			for digit := min(radix-1, (size-1-place)/weight); digit > 0; digit-- {
				node.Children = append(node.Children, place+digit*weight)
			}
		}
		return node
	})
}

// rotated turns a tree over distances from the root into one over ranks.
func rotated(rank, size, root int, at func(place int) Node) Node {
	node := at((rank - root + size) % size)
	if node.Parent != None {
		node.Parent = (node.Parent + root) % size
	}
	for i, child := range node.Children {
		node.Children[i] = (child + root) % size
	}
	return node
}
