// Package supply allocates small values in blocks, at a fraction of the cost of
// allocating them one by one.
package supply

// Supply hands out zero values, none of them twice. One that is kept keeps its whole
// block, so values must not refer to anything large. The zero Supply is ready.
type Supply[T any] struct{ rest []T }

const blockLength = 128

// Take returns a new value.
func (s *Supply[T]) Take() *T {
	if len(s.rest) == 0 {
		s.rest = make([]T, blockLength)
	}
	last := &s.rest[len(s.rest)-1]
	s.rest = s.rest[:len(s.rest)-1]
	return last
}
