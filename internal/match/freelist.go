package match

// freeList keeps nodes for reuse.
type freeList[T any] struct {
	head *node[T]
	size int
}

func (f *freeList[T]) get() *node[T] {
	n := f.head
	if n == nil {
		return new(node[T])
	}
	f.head, n.chain = n.chain, nil
	f.size--
	return n
}

func (f *freeList[T]) put(n *node[T], limit int) (kept bool) {
	if f.size >= limit {
		return false
	}
	n.chain, f.head = f.head, n
	f.size++
	return true
}
