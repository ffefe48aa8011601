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
	s.blockLists.clear()
	s.transferLists.clear()
	s.bytes.taken, s.counts.taken, s.blockLists.taken, s.transferLists.taken = 0, 0, 0, 0
	s.packed, s.own, s.spare = nil, nil, nil
}

// arena hands out slices. A call's i-th reuses the i-th of the calls before.
type arena[T any] struct {
	slices [][]T
	taken  int
}

func (a *arena[T]) take(n int) []T {
	if a.taken == len(a.slices) {
		a.slices = append(a.slices, nil)
	}
	slice := &a.slices[a.taken]
	if a.taken++; cap(*slice) < n {
		*slice = make([]T, n)
	}
	*slice = (*slice)[:n]
	return *slice
}

// clear zeroes the slices that are taken.
func (a *arena[T]) clear() {
	for _, slice := range a.slices[:a.taken] {
		clear(slice)
	}
}
