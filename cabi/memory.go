//go:build linux && cgo

package cabi

import "unsafe"

// An address is a place in C's memory, or one of C's markers, such as MPI_IN_PLACE. It becomes a
// pointer only in this file, once it is known to be no marker. The standard makes the caller keep
// the memory for as long as the call or its request uses it.
type address uintptr

const (
	inPlace         address = 1
	bufferAutomatic address = 2
	unweighted      address = 10
	// Nothing is mapped below firstPage, and the markers lie there.
	firstPage address = 4096
)

// at returns nil for a null pointer. The compiler would take the result of unsafe.Add never to be nil.
func at[T any](a address) *T { return *(**T)(unsafe.Pointer(&a)) }

// array returns the n values at a.
func array[T any](a address, n int) []T {
	switch {
	case n < 0:
		refuse(errCount, "count %d is negative", n)
	case n == 0:
		return nil
	case n > maxSpanBytes/int(unsafe.Sizeof(*new(T))):
		refuse(errCount, "%d items are more than the address space holds", n)
	case a < firstPage:
		refuse(errArg, "an array of %d items is a null pointer", n)
	}
	return unsafe.Slice(at[T](a), n)
}

// items is array for what is known to be sound, such as a field of a C record.
func items[T any](first *T, n int) []T { return unsafe.Slice(first, n) }

// addressOf is for C's memory, and for Go's heap while the caller keeps it alive.
func addressOf[T any](p *T) address { return address(unsafe.Pointer(p)) }

// integers is a C array of int or, if it is wide, of MPI_Count or MPI_Aint.
type integers struct {
	address
	wide bool
}

func (a integers) read(n int) []int {
	if a.wide {
		return append([]int{}, array[int](a.address, n)...)
	}
	return convert[int](array[int32](a.address, n))
}

// ranks is read for a list that may hold MPI_PROC_NULL.
func (a integers) ranks(n int) []int {
	list := a.read(n)
	for i, rank := range list {
		list[i] = goRank(rank)
	}
	return list
}

// write is for an array of int.
func (a integers) write(values []int) {
	copy(array[int32](a.address, len(values)), convert[int32](values))
}

func convert[To, From ~int | ~int32 | ~int64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}
