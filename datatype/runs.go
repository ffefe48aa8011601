package datatype

import (
	"iter"

	"github.com/mica-mpi/mica/internal/typemap"
)

// A Run is Count blocks of Bytes adjacent bytes each. The first starts at Offset, and each
// of the others Stride bytes after the one before.
type Run struct{ Offset, Bytes, Stride, Count int }

// Len returns the number of bytes in all the blocks.
func (r Run) Len() int { return r.Bytes * r.Count }

// TrueBounds returns the displacements [low, high) of the bytes that count elements of t
// touch. It is not ok if count is negative, or if those or the packed size overflow an int.
func (t *Type) TrueBounds(count int) (low, high int, ok bool) {
	if t = t.orInvalid(); count <= 0 || t.size == 0 {
		return 0, 0, count >= 0
	}
	var sums builder // for its overflow checks
	sums.mul(count, t.size)
	data := sums.sweep(t.data, fromZeroTo(sums.mul(count-1, t.extent())))
	return data.low, data.high, sums.err == nil
}

// Runs yields where the packed bytes of count elements of t lie, in their order, as
// displacements from the origin. It yields nothing unless [Type.TrueBounds] is ok.
func (t *Type) Runs(count int) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		if low, high, ok := t.TrueBounds(count); ok && low < high {
			(*typeMap)(t).Walk(0, count*t.size, func(r typemap.Run) bool { return yield(Run(r)) })
		}
	}
}
