package rendezvous

import "iter"

// distances yields the d for which each rank r dials rank r+d, modulo size: the powers
// of two below size, or of four in a large job, whose start is mostly handshakes.
func distances(size int) iter.Seq[int] {
	radix := 2
	if size > 64 {
		radix = 4
	}
	return func(yield func(int) bool) {
		for distance := 1; distance < size; distance *= radix {
			if !yield(distance) {
				return
			}
		}
	}
}

// parent and children describe a tree of depth O(log size) with its root at 0, in
// which each child lies one of the distances above its parent.
func parent(node, size int) (parent int) {
	for distance := range distances(size) {
		if node%distance == 0 {
			parent = node - distance
		}
	}
	return parent
}

func children(node, size int) (children []int) {
	for distance := range distances(size) {
		if child := node + distance; child < size && parent(child, size) == node {
			children = append(children, child)
		}
	}
	return children
}
