// Package supply allocates small values in blocks, at a fraction of the cost of
// allocating them one by one.
package supply

// Supply hands out zero values, none of them twice. One that is kept keeps its whole
// block, and whatever that refers to. The zero Supply is ready.
type Supply[T any] struct{ rest []T }

// Blocks start short, for the many supplies that are hardly used.
const shortestBlock, longestBlock = 4, 128

// Take returns a new value.
func (s *Supply[T]) Take() *T {
	if len(s.rest) == 0 {
		s.rest = make([]T, min(max(2*cap(s.rest), shortestBlock), longestBlock))
	}
	last := &s.rest[len(s.rest)-1]
	s.rest = s.rest[:len(s.rest)-1]
	return last
}
