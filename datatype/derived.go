package datatype

import (
	"fmt"

	"github.com/mica-mpi/mica/errs"
)

// Contiguous returns count elements of elem, one extent apart.
func Contiguous(count int, elem *Type) *Type {
	b := builder{constructor: "Contiguous"}
	if b.usable(elem) && b.natural("count", count) {
		b.place(elem, 0, count, 1, 0)
	}
	return b.finish("%d, %s", count, abridged(elem))
}

// Vector returns count blocks of blockLen elements, whose starts lie stride
// elements apart. The stride may be zero or negative.
func Vector(count, blockLen, stride int, elem *Type) *Type {
	return vector("Vector", count, blockLen, stride, elem.Extent(), elem)
}

// HVector is [Vector] with the stride in bytes.
func HVector(count, blockLen, byteStride int, elem *Type) *Type {
	return vector("HVector", count, blockLen, byteStride, 1, elem)
}

func vector(constructor string, count, blockLen, stride, unitBytes int, elem *Type) *Type {
	b := builder{constructor: constructor}
	if b.usable(elem) && b.natural("count", count) && b.natural("block length", blockLen) {
		if count <= 1 || blockLen == 0 {
			unitBytes = 0 // the stride is not used, however large
		}
		b.place(elem, 0, blockLen, count, b.mul(stride, unitBytes))
	}
	return b.finish("%d, %d, %d, %s", count, blockLen, stride, abridged(elem))
}

// Indexed returns blocks of blockLens[i] elements, each starting displs[i]
// elements from the origin. They are packed in the order given. The slices are
// not kept.
func Indexed(blockLens, displs []int, elem *Type) *Type {
	return indexed("Indexed", blockLens, displs, elem.Extent(), elem)
}

// HIndexed is [Indexed] with the displacements in bytes.
func HIndexed(blockLens, byteDispls []int, elem *Type) *Type {
	return indexed("HIndexed", blockLens, byteDispls, 1, elem)
}

func indexed(constructor string, blockLens, displs []int, unitBytes int, elem *Type) *Type {
	b := builder{constructor: constructor}
	if b.usable(elem) && b.paired("block lengths", len(blockLens), "displacements", len(displs)) {
		b.place(elem, 0, 0, 0, 0) // names the kind of element even if no block follows
		for i, blockLen := range blockLens {
			if b.natural("block length", blockLen) && blockLen > 0 {
				b.place(elem, b.mul(displs[i], unitBytes), blockLen, 1, 0)
			}
		}
	}
	return b.finish("%d blocks, %s", len(blockLens), abridged(elem))
}

// Struct returns blocks of blockLens[i] elements of types[i], each starting
// byteDispls[i] bytes from the origin. The extent is rounded up to the strictest
// alignment among the types, unless one of them has explicit bounds from
// [Resized] or [Subarray]. The slices are not kept.
//
// A whole Go struct needs only [For]; Struct picks out some of its fields.
func Struct(blockLens, byteDispls []int, types []*Type) *Type {
	b := builder{constructor: "Struct"}
	if b.paired("block lengths", len(blockLens), "displacements", len(byteDispls)) &&
		b.paired("block lengths", len(blockLens), "types", len(types)) {
		for i, elem := range types {
			if b.usable(elem) && b.natural("block length", blockLens[i]) {
				b.place(elem, byteDispls[i], blockLens[i], 1, 0)
			}
		}
		b.align()
	}
	return b.finish("%d blocks", len(blockLens))
}

// Subarray returns a box within a row-major array of elem. Along dimension i the
// array has sizes[i] elements, of which the box takes subsizes[i] from starts[i]
// on. The extent is that of the whole array.
func Subarray(sizes, subsizes, starts []int, elem *Type) *Type {
	b := builder{constructor: "Subarray"}
	if b.usable(elem) && b.paired("sizes", len(sizes), "subsizes", len(subsizes)) &&
		b.paired("sizes", len(sizes), "starts", len(starts)) && len(sizes) == 0 {
		b.fail("there are no dimensions; give at least one")
	}
	box := elem
	for dim := len(sizes) - 1; dim >= 0 && b.err == nil; dim-- {
		size, subsize, start := sizes[dim], subsizes[dim], starts[dim]
		if !b.natural("size", size) || !b.natural("subsize", subsize) || !b.natural("start", start) {
			break
		}
		if subsize > size-start {
			b.fail("%d elements from %d on do not fit in dimension %d, of size %d", subsize, start, dim, size)
			break
		}
		row := box
		b = builder{constructor: b.constructor}
		b.place(row, b.mul(start, row.extent()), subsize, 1, 0)
		b.resize(0, b.mul(size, row.extent()))
		if dim > 0 {
			box = b.finish("")
		}
	}
	return b.finish("%v, %v, %v, %s", sizes, subsizes, starts, abridged(elem))
}

// Resized returns elem with a new lower bound and extent, both in bytes. The
// data stays where it is; the extent, which may be negative, sets where the next
// element starts.
func Resized(elem *Type, lowerBound, extent int) *Type {
	b := builder{constructor: "Resized"}
	if b.usable(elem) {
		b.place(elem, 0, 1, 1, 0)
		b.resize(lowerBound, extent)
	}
	return b.finish("%s, %d, %d", abridged(elem), lowerBound, extent)
}

// abridged keeps names short however deeply types nest.
func abridged(t *Type) string {
	const longest = 120
	if name := t.String(); len(name) <= longest {
		return name
	}
	return "…"
}

// fail records the constructor's first error.
func (b *builder) fail(format string, args ...any) {
	if b.err == nil {
		b.err = errs.New(errs.ErrType, "datatype.%s: %s", b.constructor, fmt.Sprintf(format, args...))
	}
}

// The checks below report whether the builder is still free of errors.

func (b *builder) usable(elem *Type) bool {
	switch {
	case elem == nil:
		b.fail("the element type is nil")
	case b.err == nil:
		b.err = elem.err
	}
	return b.err == nil
}

func (b *builder) natural(what string, n int) bool {
	if n < 0 {
		b.fail("%s %d is negative", what, n)
	}
	return b.err == nil
}

func (b *builder) paired(these string, n int, those string, m int) bool {
	if n != m {
		b.fail("there are %d %s but %d %s; give as many of each", n, these, m, those)
	}
	return b.err == nil
}
