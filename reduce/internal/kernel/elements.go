package kernel

import "unsafe"

// Elements views packed bytes as the whole values of T that they hold. T must
// hold no pointers and must not be of size zero. The result need not be aligned:
// amd64 and arm64 load and store at any address.
func Elements[T any](packed []byte) []T {
	var element T
	n := len(packed) / int(unsafe.Sizeof(element))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(packed))), n)
}

// operands views three equally long operands as values of T, on the terms of
// [Elements]. One length serves all, which rids the loops of bounds checks.
func operands[T any](dst, left, right []byte) (d, l, r []T) {
	var element T
	n := uintptr(len(dst)) / unsafe.Sizeof(element)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(dst))), n),
		unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(left))), n),
		unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(right))), n)
}

func sizeOf[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}

// bitsOf returns the representation of x.
func bitsOf[T float](x T) uint64 {
	if unsafe.Sizeof(x) == 4 {
		return uint64(*(*uint32)(unsafe.Pointer(&x)))
	}
	return *(*uint64)(unsafe.Pointer(&x))
}

// fromBits is the inverse of bitsOf.
func fromBits[T float](bits uint64) (x T) {
	if unsafe.Sizeof(x) == 4 {
		*(*uint32)(unsafe.Pointer(&x)) = uint32(bits)
	} else {
		*(*uint64)(unsafe.Pointer(&x)) = bits
	}
	return x
}
