//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
)

// The constructors of parts of an array.

// rowMajor returns a list for each dimension with the one that varies fastest last.
func rowMajor[T any](order int, list []T) []T {
	switch list = slices.Clone(list); {
	case len(list) == 0:
		refuse(errDims, "the array has no dimensions")
	case order == C.MPI_ORDER_FORTRAN:
		slices.Reverse(list)
	case order != C.MPI_ORDER_C:
		refuse(errArg, "order %d is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order)
	}
	return list
}

func (d *derivation) subarray(sizes, subsizes, starts []int, order int) error {
	d.explicitBounds = true
	d.ints(len(sizes)).counts(sizes...).counts(subsizes...).counts(starts...).ints(order)
	return d.finish(C.MPI_COMBINER_SUBARRAY, datatype.Subarray(rowMajor(order, sizes), rowMajor(order, subsizes), rowMajor(order, starts), d.elem()))
}

// A dealing is one dimension of a distributed array: its elements are dealt to the ranks in
// blocks, round and round, and this rank comes at turn.
type dealing struct{ elements, block, ranks, turn int }

func (d *derivation) darray(size, rank int, elements, distributions, arguments, grid []int, order int) error {
	if rank < 0 || rank >= size {
		return fail(C.MPI_ERR_RANK, "rank %d is outside [0, %d)", rank, size)
	}
	dealings, stride := make([]dealing, len(grid)), 1
	for i, ranks := range slices.Backward(grid) { // the grid of ranks is always row-major
		if ranks < 1 || elements[i] < 0 || ranks > size/stride {
			return fail(errArg, "dimension %d has %d elements for %d ranks, in a grid of %d", i, elements[i], ranks, size)
		}
		dealings[i] = deal(dealing{elements: elements[i], ranks: ranks, turn: rank / stride % ranks}, distributions[i], arguments[i])
		stride *= ranks
	}
	if stride != size {
		return fail(errArg, "the grid %v does not have %d ranks", grid, size)
	}
	t := d.elem()
	for _, dimension := range slices.Backward(rowMajor(order, dealings)) {
		t = dimension.share(t)
	}
	d.explicitBounds = true
	d.ints(size, rank, len(grid)).counts(elements...).ints(distributions...).ints(arguments...).ints(grid...).ints(order)
	return d.finish(C.MPI_COMBINER_DARRAY, t)
}

// deal sets the size of a block.
func deal(d dealing, distribution, argument int) dealing {
	even, isDefault := max((d.elements+d.ranks-1)/d.ranks, 1), argument == C.MPI_DISTRIBUTE_DFLT_DARG
	switch {
	case distribution == C.MPI_DISTRIBUTE_NONE:
		d.block, d.ranks, d.turn = max(d.elements, 1), 1, 0
	case distribution == C.MPI_DISTRIBUTE_BLOCK && isDefault:
		d.block = even
	case distribution == C.MPI_DISTRIBUTE_CYCLIC && isDefault:
		d.block = 1
	case distribution == C.MPI_DISTRIBUTE_BLOCK && argument >= even, distribution == C.MPI_DISTRIBUTE_CYCLIC && argument >= 1:
		d.block = argument
	default:
		refuse(errArg, "distribution %d with the argument %d cannot deal %d elements to %d ranks", distribution, argument, d.elements, d.ranks)
	}
	return d
}

// share returns this rank's blocks of elem, with the extent of the whole dimension.
func (d dealing) share(elem *datatype.Type) *datatype.Type {
	times(d.elements, max(elem.Extent(), -elem.Extent())) // refuses an extent that would overflow
	first, round := d.turn*d.block, d.ranks*d.block
	whole := max(d.elements-first-d.block+round, 0) / round
	last := first + whole*round
	mine := datatype.Struct([]int{1, max(d.elements-last, 0)}, []int{first * elem.Extent(), last * elem.Extent()},
		[]*datatype.Type{datatype.Vector(whole, d.block, round, elem), elem})
	return datatype.Resized(mine, 0, d.elements*elem.Extent())
}
