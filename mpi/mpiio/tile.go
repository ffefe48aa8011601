package mpiio

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio/internal/npy"
)

// Tile is one rank's box, of the given Size from Start, within a row-major array of the
// given Shape. A rank without a box has a Size with a 0 in it, or leaves out Size and Start.
type Tile struct{ Shape, Size, Start []int }

// volume returns the product of sizes, or -1 if that is past maxFileBytes.
func volume(sizes ...int) int {
	if slices.Contains(sizes, 0) {
		return 0
	}
	product := 1
	for _, size := range sizes {
		if size < 0 || size > maxFileBytes/product {
			return -1
		}
		product *= size
	}
	return product
}

// layout checks t against the buffer of its elements, and returns its place in the array.
func (t Tile) layout(elem *datatype.Type, part mpi.Buffer) (*datatype.Type, error) {
	switch {
	case part.Err() != nil:
		return nil, part.Err()
	case len(t.Shape) > npy.MaxDimensions:
		return nil, errs.New(errs.ErrArg, "the shape has %d dimensions, more than NumPy's limit of %d", len(t.Shape), npy.MaxDimensions)
	case slices.ContainsFunc(t.Shape, func(size int) bool { return size < 0 }) || volume(volume(t.Shape...), elem.Size()) < 0:
		return nil, errs.New(errs.ErrArg, "shape %v has a negative size, or more than 2^62 bytes", t.Shape)
	case len(t.Size) == 0 && len(t.Start) == 0 && part.Len() == 0:
		return datatype.Contiguous(0, elem), nil
	case len(t.Size) != len(t.Shape) || len(t.Start) != len(t.Shape):
		return nil, errs.New(errs.ErrArg, "the tile's Shape %v, Size %v and Start %v differ in length", t.Shape, t.Size, t.Start)
	}
	for dim, size := range t.Size {
		if start := t.Start[dim]; size < 0 || start < 0 || size > t.Shape[dim]-start {
			return nil, errs.New(errs.ErrArg, "a tile of size %v from %v does not lie within shape %v", t.Size, t.Start, t.Shape)
		}
	}
	count := volume(t.Size...)
	switch {
	case !(&view{elem: elem}).isElems(part.Type(), part.Len()):
		return nil, errs.New(errs.ErrType, "the part is %d elements of %v, but the array is of %v", part.Count(), part.Type(), elem)
	case part.Len() != count*elem.Size():
		return nil, errs.New(errs.ErrCount, "the part has %d elements, but a tile of size %v has %d", part.Len()/elem.Size(), t.Size, count)
	case count == 0 || len(t.Shape) == 0:
		return datatype.Contiguous(count, elem), nil
	}
	return datatype.Subarray(t.Shape, t.Size, t.Start, elem), nil
}

// transposed returns the tile as it lies in a file of Fortran order.
func (t Tile) transposed() Tile {
	reversed := func(s []int) []int {
		s = slices.Clone(s)
		slices.Reverse(s)
		return s
	}
	return Tile{reversed(t.Shape), reversed(t.Size), reversed(t.Start)}
}

// columnMajor returns the type that visits a packed tile with its first index fastest.
func (t Tile) columnMajor(elem *datatype.Type) *datatype.Type {
	visit := elem
	for dim, size := range t.Size {
		visit = datatype.HVector(size, 1, volume(t.Size[dim+1:]...)*elem.Size(), visit)
	}
	return visit
}

func (t Tile) meets(other Tile) bool {
	for dim := range t.Size {
		if max(t.Start[dim], other.Start[dim]) >= min(t.Start[dim]+t.Size[dim], other.Start[dim]+other.Size[dim]) {
			return false
		}
	}
	return true
}

// checkCover confirms that the ranks' tiles make up the whole array, so that no element is
// left out or left to chance. It reports whether this rank's is a copy of a lower rank's.
// The tiles have the same Shape.
func (t *team) checkCover(mine Tile, empty bool) (isCopy bool, err error) {
	dims := len(mine.Shape)
	row := make([]int, 1+2*dims) // 1 if there is a box, its Size and its Start
	if !empty {
		row = slices.Concat([]int{1}, mine.Size, mine.Start)
	}
	rows := make([]int, t.comm.Size()*len(row))
	if err := t.comm.Allgather(mpi.Slice(row), mpi.Slice(rows)); err != nil {
		return false, err
	}
	covered, seen := 0, map[string]bool{}
	for rank := range t.comm.Size() {
		theirs := rows[rank*len(row):][:len(row)]
		key := fmt.Sprint(theirs)
		if theirs[0] == 0 || seen[key] {
			continue
		}
		other := Tile{mine.Shape, theirs[1:][:dims], theirs[1+dims:]}
		seen[key], covered = true, covered+volume(other.Size...)
		if slices.Equal(theirs, row) {
			isCopy = rank != t.comm.Rank()
		} else if err == nil && !empty && mine.meets(other) {
			err = errs.New(errs.ErrArg, "the tile of size %v from %v overlaps rank %d's, of size %v from %v",
				mine.Size, mine.Start, rank, other.Size, other.Start)
		}
	}
	if err = t.check(err); err == nil && covered != volume(mine.Shape...) {
		err = errs.New(errs.ErrArg, "the ranks' tiles cover %d of the %d elements of shape %v", covered, volume(mine.Shape...), mine.Shape)
	}
	return isCopy, err
}
