package mpi

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/reduce"
)

// Buffer is memory to send from or receive into, with its count and datatype.
// Make one with [Slice], [Ptr] or [View]. The zero Buffer is empty: pass it where
// an argument is not significant.
type Buffer = datatype.Buffer

// Blocks is a Buffer divided among peers, for the v collectives. Make one with
// Slice(s).Blocks(counts, displs): see [datatype.Buffer.Blocks].
type Blocks = datatype.Blocks

// InPlace as a collective's send buffer means that the input is already in the
// receive buffer. On the root of a scatter it stands for the receive buffer.
var InPlace = datatype.InPlace

// Slice returns s as a Buffer. T is any type without pointers; for another, the
// call that uses the Buffer fails with [ErrType].
func Slice[T any](s []T) Buffer { return datatype.Slice(s) }

// Ptr returns *p as a Buffer of one element.
func Ptr[T any](p *T) Buffer { return datatype.Ptr(p) }

// View returns count elements of t laid over s. If they do not fit, the call that
// uses the Buffer fails with [ErrBuffer]. If t has a kind of element that T lacks,
// and neither is bytes, the first such call logs a warning.
func View[T any](s []T, count int, t *datatype.Type) Buffer { return datatype.View(s, count, t) }

// Box returns a box within s, a row-major array of those sizes. Along dimension i it takes
// subsizes[i] elements from starts[i] on. It is a [View] of one [datatype.Subarray], and may be
// kept for any number of calls.
func Box[T any](s []T, sizes, subsizes, starts []int) Buffer {
	return View(s, 1, datatype.Subarray(sizes, subsizes, starts, datatype.For[T]()))
}

// Op is a reduction operator.
type Op = reduce.Op

// The predefined operators apply to the basic elements of a homogeneous type.
// Integers wrap, and Min and Max treat NaN, as in Go. MinLoc and MaxLoc apply to
// [Loc].
var (
	Sum    = reduce.Sum
	Prod   = reduce.Prod
	Min    = reduce.Min
	Max    = reduce.Max
	Land   = reduce.Land
	Lor    = reduce.Lor
	Lxor   = reduce.Lxor
	Band   = reduce.Band
	Bor    = reduce.Bor
	Bxor   = reduce.Bxor
	MinLoc = reduce.MinLoc
	MaxLoc = reduce.MaxLoc
)

// The operators that only a [Window]'s accumulations take, on any type. Replace stores the
// origin's value. NoOp leaves the target's, so that a fetch reads it atomically.
var (
	Replace = reduce.Replace
	NoOp    = reduce.NoOp
)

// Loc is the element of MinLoc and MaxLoc: struct{ Value T; Index int }. Of equal
// values, the lower index wins.
type Loc[T any] = reduce.Loc[T]

// NewOp returns an operator for types built from T. f sets inout[i] to
// in[i] op inout[i], where in comes from the lower ranks. It must be associative,
// may run on any goroutine, and must not call this package. If it panics, the
// call that ran it fails with [ErrOp].
func NewOp[T any](f func(in, inout []T), commutative bool) *Op { return reduce.NewOp(f, commutative) }
