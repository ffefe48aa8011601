//go:build linux && cgo

package cabi

// #include "objects.h"
// static uintptr_t sized_type(int typeclass, int size) { MPI_Datatype t; match_size(typeclass, size, &t); return (uintptr_t)t; }
import "C"

import "sync"

// The datatypes of Fortran's kinds, chosen by decimal precision and range.

type fortranKind struct{ bytes, precision, exponent int }

var (
	integerKinds = []fortranKind{{1, 0, 2}, {2, 0, 4}, {4, 0, 9}, {8, 0, 18}, {16, 0, 38}}
	realKinds    = []fortranKind{{4, 6, 37}, {8, 15, 307}, {16, 33, 4931}}
)

func fortranInteger(r int, result *handle) error {
	return fortranType(C.MPI_COMBINER_F90_INTEGER, C.MPI_TYPECLASS_INTEGER, kindBytes(integerKinds, C.MPI_UNDEFINED, r), result, r)
}

func fortranReal(p, r int, result *handle) error {
	return fortranType(C.MPI_COMBINER_F90_REAL, C.MPI_TYPECLASS_REAL, kindBytes(realKinds, p, r), result, p, r)
}

func fortranComplex(p, r int, result *handle) error {
	return fortranType(C.MPI_COMBINER_F90_COMPLEX, C.MPI_TYPECLASS_COMPLEX, 2*kindBytes(realKinds, p, r), result, p, r)
}

func kindBytes(kinds []fortranKind, precision, exponent int) int {
	for _, k := range kinds {
		if precision <= k.precision && exponent <= k.exponent && (precision != C.MPI_UNDEFINED || exponent != C.MPI_UNDEFINED) {
			return k.bytes
		}
	}
	refuse(errArg, "no kind has the precision %d and the range %d", precision, exponent)
	return 0
}

// fortranTypes has the one datatype for each combiner and its arguments. None is ever freed.
var fortranTypes = struct {
	sync.Mutex
	made map[[3]int]handle
}{made: map[[3]int]handle{}}

func fortranType(combiner, typeClass C.int, bytes int, result *handle, arguments ...int) error {
	fortranTypes.Lock()
	defer fortranTypes.Unlock()
	key := [3]int{int(combiner)}
	copy(key[1:], arguments)
	if *result = fortranTypes.made[key]; *result == 0 {
		d := deriving(datatypes.find(handle(C.sized_type(typeClass, C.int(bytes)))), result, false).ints(arguments...)
		record := d.build(combiner, d.elem()).record
		record.committed, record.permanent, fortranTypes.made[key] = true, true, *result
	}
	return nil
}
