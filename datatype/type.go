// Package datatype describes memory to Mica. A [Type] is a type map, as in the
// MPI standard: a sequence of basic elements, each at a displacement. A [Buffer]
// lays some elements of a Type over a Go slice.
//
// What travels is the packed form: the elements in type-map order, without the
// gaps. A Go type is moved whole, padding included, so the packed form of any
// Type built from T is exactly a []T.
//
// Types are immutable and safe for concurrent use; there is nothing to commit or
// free. A constructor given bad arguments returns a Type whose Err method, and
// every use, reports [errs.ErrType].
package datatype

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

// A Type is the layout of one element of a [Buffer]. A nil *Type is invalid, and
// the zero Type holds no data.
type Type struct {
	err  error
	size int
	// first is the displacement of the first packed byte, where layout starts.
	first int
	// contiguousCount is the largest count whose layout is its packed form.
	contiguousCount int

	bounds interval // from the lower bound to the upper
	data   interval // the bytes that are touched
	// resized says that bounds were set explicitly, which outranks natural
	// bounds in the types built from this one.
	resized   bool
	alignment int

	layout *layout // nil when size is 0
	name   string
	goType uintptr // the key of a Go type in the cache, otherwise 0
	carrier
	mapCarrier
}

// carrier gives the embedded field a name that is not exported.
type carrier = typesig.Carrier

// An interval is a half-open range of byte displacements. In explicit bounds, high
// may be less than low.
type interval struct{ low, high int }

// lengthFits reports whether an int holds high - low.
func (a interval) lengthFits() bool { return (a.high-a.low < 0) == (a.high < a.low) }

func (a interval) union(b interval) interval {
	return interval{min(a.low, b.low), max(a.high, b.high)}
}

var (
	nothing = &Type{name: "nothing"}
	nilType = invalid(errs.ErrType, "the datatype is nil")
)

// invalid returns a Type that holds no data and reports an error.
func invalid(class error, format string, args ...any) *Type {
	return &Type{err: errs.New(class, format, args...), name: "invalid datatype"}
}

func (t *Type) orInvalid() *Type {
	if t == nil {
		return nilType
	}
	return t
}

func (t *Type) content() *typesig.Content { return typesig.ContentOf(&t.carrier) }

// Err returns nil for a usable type, and otherwise what is wrong with it.
func (t *Type) Err() error { return t.orInvalid().err }

// Size returns the packed bytes of one element, or 0 for an invalid type.
func (t *Type) Size() int { return t.orInvalid().size }

// Extent returns the bytes from one element to the next, or 0 for an invalid
// type. It is negative only if [Resized] made it so, in t or in a part of t.
func (t *Type) Extent() int { return t.orInvalid().extent() }

func (t *Type) extent() int { return t.bounds.high - t.bounds.low }

// LowerBound returns the displacement in bytes at which the extent starts.
func (t *Type) LowerBound() int { return t.orInvalid().bounds.low }

// String describes how the type was built, abridged if that is long.
func (t *Type) String() string { return t.orInvalid().name }
