package rma

import "unsafe"

// Invariant: T holds no pointers and is not of size zero, so any bytes are a T and the
// collector need not know. Memory that is given to Elements is aligned for T.

// Bytes returns the memory of s.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// Elements returns the whole values of T in memory. It is nil only if memory is.
func Elements[T any](memory []byte) []T {
	var element *T
	switch n := uintptr(len(memory)) / unsafe.Sizeof(*element); {
	case memory == nil:
		return nil
	case n == 0:
		return []T{}
	default:
		return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n)
	}
}

// extend returns that many bytes from the start of memory. Invariant: of those past its end, the
// caller touches only such as are attached.
func extend(memory []byte, bytes int) []byte { return unsafe.Slice(unsafe.SliceData(memory), bytes) }
