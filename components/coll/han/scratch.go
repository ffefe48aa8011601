package han

import "github.com/mica-mpi/mica/datatype"

// scratch is a sequence's memory, which the next call reuses.
type scratch struct {
	bytes         arena[byte]
	counts        arena[int]
	blockLists    arena[datatype.Buffer]
	transferLists arena[transfer]

	// packed has blocks in node order, and own this rank's alone, for local steps to use.
	packed, own []byte
	// spare is a second area for those that need one.
	spare []byte
}

// take returns bytes of arbitrary contents, aligned for any element.
func (s *scratch) take(bytes int) []byte {
	const alignment = 64
	return s.bytes.take((bytes + alignment - 1) &^ (alignment - 1))[:bytes]
}

func (s *scratch) reset() {
	clear(s.blockLists)
	clear(s.transferLists)
	*s = scratch{bytes: s.bytes[:0], counts: s.counts[:0], blockLists: s.blockLists[:0], transferLists: s.transferLists[:0]}
}

// arena hands out the spare capacity of a slice.
type arena[T any] []T

// take returns n elements. If it has to grow, those taken before stay where they are.
func (a *arena[T]) take(n int) []T {
	used := len(*a)
	if used+n > cap(*a) {
		*a = make([]T, used, used+n)
	}
	*a = (*a)[:used+n]
	return (*a)[used : used+n : used+n]
}
