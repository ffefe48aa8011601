package request

// Slab allocates small values in blocks, at a fraction of the cost of allocating
// them one by one. A value that is kept keeps its whole block, and whatever that
// refers to. The zero Slab is ready.
type Slab[T any] struct{ rest []T }

// Blocks start short, for the many slabs that are hardly used.
const shortestBlock, longestBlock = 4, 128

// New returns a zero value that nobody else has.
func (s *Slab[T]) New() *T {
	if len(s.rest) == 0 {
		s.rest = make([]T, min(max(2*cap(s.rest), shortestBlock), longestBlock))
	}
	last := &s.rest[len(s.rest)-1]
	s.rest = s.rest[:len(s.rest)-1]
	return last
}
