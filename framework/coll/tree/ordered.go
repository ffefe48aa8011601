package tree

// InOrderBinomial is the ordered binomial tree: aligned runs of 1, 2, 4, ...
// ranks merge in pairs, each led by the root if it holds the root and by its
// first rank otherwise. The children come in the order of those merges.
func InOrderBinomial(rank, size, root int) Node {
	node := Node{Parent: None}
	for width := 1; width < size; width *= 2 {
		if merged := leader(rank, 2*width, root); merged != rank {
			node.Parent = merged
			break
		}
		if child := leader(rank^width, width, root); child < size {
			node.Children = append(node.Children, child)
		}
	}
	return node
}

// InOrderBinomialSpan returns the ranks [first, end) of the subtree that rank
// heads in [InOrderBinomial].
func InOrderBinomialSpan(rank, size, root int) (first, end int) {
	if rank == root {
		return 0, size
	}
	width := 1
	for leader(rank, 2*width, root) == rank {
		width *= 2
	}
	return rank, min(rank+width, size)
}

// leader returns the head of the aligned run of width ranks around rank.
func leader(rank, width, root int) int {
	first := rank &^ (width - 1)
	if root&^(width-1) == first {
		return root
	}
	return first
}

// InOrderBinary is the ordered binary search tree: the ranks below the root
// form one balanced subtree and those above it another.
func InOrderBinary(rank, size, root int) Node {
	node := Node{Parent: None}
	first, head, end := 0, root, size
	for head != rank {
		node.Parent = head
		if rank < head {
			end = head
		} else {
			first = head + 1
		}
		head = (first + end) / 2
	}
	if first < rank {
		node.Children = append(node.Children, (first+rank)/2)
	}
	if rank+1 < end {
		node.Children = append(node.Children, (rank+1+end)/2)
	}
	return node
}

// Preorder is the ordered tree rooted at rank 0 in which every rank splits the
// rest of its run evenly among up to fanout children, at least one.
func Preorder(rank, size, fanout int) Node {
	if fanout <= 1 {
		return Pipeline(rank, size, 0)
	}
	fanout = min(fanout, size)
	node := Node{Parent: None}
	head, end := 0, size
	for {
		stride := (end - head - 1 + fanout - 1) / fanout
		if head == rank {
			for child := head + 1; child < end; child += stride {
				node.Children = append(node.Children, child)
			}
			return node
		}
		node.Parent = head
		head += 1 + (rank-head-1)/stride*stride
		end = min(end, head+stride)
	}
}
