//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

type opRecord = C.struct_op

// goOps has Go's operator for each predefined handle, from constants.txt.
var goOps = [...]*mpi.Op{
	0x21: mpi.Sum, 0x22: mpi.Min, 0x23: mpi.Max, 0x24: mpi.Prod, 0x28: mpi.Band, 0x29: mpi.Bor, 0x2a: mpi.Bxor,
	0x30: mpi.Land, 0x31: mpi.Lor, 0x32: mpi.Lxor, 0x38: mpi.MinLoc, 0x39: mpi.MaxLoc, 0x3c: mpi.Replace, 0x3d: mpi.NoOp,
}

func isUserOp(op *opRecord) bool { return op.object.handle >= C.PREDEFINED }

// reducing returns the operator that applies a predefined op to t's typed layout.
func (t *dataType) reducing(op *opRecord) *mpi.Op {
	h := handle(op.object.handle)
	switch {
	case t.element == nil:
		refuse(errOp, "%s has no meaning on a datatype with several types of element", C.GoString(&op.object.name[0]))
	case t.element.record.family != C.C_ONLY:
		return goOps[h]
	case t.element.packedOps[h] == nil:
		refuse(errOp, "%s has no meaning on %s", C.GoString(&op.object.name[0]), C.GoString(&t.element.record.object.name[0]))
	}
	return t.element.packedOps[h]
}

// packed returns the Go type of one packed element of a predefined type.
func (t *dataType) packed() *datatype.Type {
	if t.record.family == C.C_ONLY {
		return byteArrays[int(t.record.size)].element
	}
	return numbers[t.record.family][int(t.record.size)].element
}

// A number is a type that both C and Go have.
type number struct {
	element *datatype.Type
	slice   func(address, int) mpi.Buffer
}

func numberOf[T any]() number {
	return number{datatype.For[T](), func(a address, count int) mpi.Buffer { return mpi.Slice(items(at[T](a), count)) }}
}

// numbers has them by family and size.
var numbers = map[C.enum_family]map[int]number{
	C.SIGNED:   {1: numberOf[int8](), 2: numberOf[int16](), 4: numberOf[int32](), 8: numberOf[int64]()},
	C.UNSIGNED: {1: numberOf[uint8](), 2: numberOf[uint16](), 4: numberOf[uint32](), 8: numberOf[uint64]()},
	C.FLOATING: {2: numberOf[mpi.Float16](), 4: numberOf[float32](), 8: numberOf[float64]()},
	C.COMPLEX:  {8: numberOf[complex64](), 16: numberOf[complex128]()},
	C.BOOLEAN:  {1: numberOf[bool]()},
}

// A byteArray stands for the types of one size that Go lacks. C reduces them.
type byteArray struct {
	element *datatype.Type
	newOp   func(*C.struct_datatype, handle) *mpi.Op
}

var byteArrays = map[int]byteArray{
	1: byteArrayOf[[1]byte](), 4: byteArrayOf[[4]byte](), 6: byteArrayOf[[6]byte](), 8: byteArrayOf[[8]byte](),
	12: byteArrayOf[[12]byte](), 16: byteArrayOf[[16]byte](), 20: byteArrayOf[[20]byte](), 32: byteArrayOf[[32]byte](),
}

func byteArrayOf[T any]() byteArray {
	return byteArray{datatype.For[T](), func(t *C.struct_datatype, op handle) *mpi.Op {
		return mpi.NewOp(func(in, inout []T) {
			C.reduce_packed(t, C.uintptr_t(op), C.uintptr_t(addressOf(&in[0])), C.uintptr_t(addressOf(&inout[0])), C.size_t(len(in)))
		}, true)
	}}
}

// defineDatatypes gives Go's side to each predefined datatype.
func defineDatatypes() {
	for _, o := range &C.predefined {
		if o == nil || o.kind != C.KIND_DATATYPE {
			continue
		}
		record := at[C.struct_datatype](addressOf(o))
		t := &dataType{record: record, alignment: int(record.alignment), packedOps: map[handle]*mpi.Op{}}
		t.element = t
		for op := range handle(len(goOps)) {
			if C.reduce_packed(record, C.uintptr_t(op), 0, 0, 0) {
				t.packedOps[op] = byteArrays[int(record.size)].newOp(record, op)
			}
		}
		t.publish(predefinedLayout(record), t.packed())
		t.typed.slice = numbers[record.family][int(record.size)].slice
	}
}

func predefinedLayout(t *C.struct_datatype) *datatype.Type {
	if t.num_parts == 0 {
		return datatype.Contiguous(int(t.size), datatype.For[byte]())
	}
	index := int(items(t.parts, 2)[1]._type.size)
	pair := datatype.HIndexed([]int{int(t.size) - index, index}, []int{0, int(t.true_extent) - index}, datatype.For[byte]())
	return datatype.Resized(pair, 0, int(t.extent))
}
