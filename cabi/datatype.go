//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/mpi"
)

// A dataType is Go's side of an MPI_Datatype. It never changes.
type dataType struct {
	record *C.struct_datatype
	// bytes moves the data as plain bytes. typed is the same for reductions, if there is an element.
	bytes, typed layout
	// denseBytes is the size, if any count is one run of bytes from the address on, and otherwise 0.
	denseBytes int
	// element is the predefined type of all the data, or nil if there are several.
	element *dataType
	// packedOps has the operators of a predefined type that Go lacks.
	packedOps map[handle]*mpi.Op

	alignment int
	// explicitBounds means that the bounds were set, and outrank natural ones in a struct.
	explicitBounds bool
}

var datatypes table[dataType]

func needDatatype(h handle) *dataType {
	t := datatypes.find(h)
	switch {
	case t != nil:
	case h == datatypeNull:
		refuse(errType, "the datatype is the null handle")
	default:
		refuse(errType, "%#x is no datatype: it has been freed, or was never made", h)
	}
	return t
}

//export forgetDatatype
func forgetDatatype(h uintptr) { datatypes.remove(handle(h)) }

func (t *dataType) committed() *dataType {
	if !t.record.committed {
		refuse(errType, "the datatype is not committed; call MPI_Type_commit first")
	}
	return t
}

// data returns count elements at an address, for moving. Its Count may be of bytes.
func (t *dataType) data(a address, count int) mpi.Buffer {
	if t.committed().denseBytes > 0 && isOrdinary(a, count|t.denseBytes) {
		return datatype.Bytes(items(at[byte](a), count*t.denseBytes))
	}
	return t.bytes.over(a, count)
}

// isOrdinary guards the fast paths: an array of such a count, or size of element, needs no more checks.
func isOrdinary(a address, n int) bool { return a-firstPage < maxSpanBytes && uint(n) < 1<<24 }

// A layout is a Go type whose data may lie anywhere, as with MPI_BOTTOM. In a Buffer it must lie
// within a slice, so the origin is moved to the lowest byte.
type layout struct {
	*datatype.Type
	// moved has its origin at the lowest byte of the first element.
	moved *datatype.Type
	// slice is the fast path of a Go number, or nil.
	slice func(address, int) mpi.Buffer
}

func layoutOf(t *datatype.Type) layout {
	low, _, _ := t.TrueBounds(1)
	return layout{Type: t, moved: moveOrigin(t, low)}
}

func moveOrigin(t *datatype.Type, to int) *datatype.Type {
	if to == 0 {
		return t
	}
	return datatype.Resized(datatype.HIndexed([]int{1}, []int{-to}, t), t.LowerBound()-to, t.Extent())
}

// over returns count elements at an address.
func (l layout) over(a address, count int) mpi.Buffer {
	if l.slice != nil && isOrdinary(a, count) {
		return l.slice(a, count)
	}
	low, high, ok := l.TrueBounds(count)
	first := a + address(low)
	switch {
	case !ok:
		refuse(errCount, "count %d is negative, or spans more bytes than an MPI_Aint holds", count)
	case low == high:
		return datatype.View[byte](nil, count, l.moved)
	case first < firstPage:
		refuse(errBuffer, "the buffer of %d elements is a null pointer", count)
	case int(first) < 0 || high-low > maxSpanBytes:
		refuse(errBuffer, "%d elements at %#x reach outside the address space", count, a)
	case l.Extent() < 0:
		l.moved = moveOrigin(l.Type, low)
	}
	return datatype.View(array[byte](first, high-low), count, l.moved)
}

// maxSpanBytes is the most that a process can address, and that a Go slice can cover.
const maxSpanBytes = 1<<48 - 1

// retyped returns t's layout, with its data taken as an array of element.
func retyped(t, element *datatype.Type) *datatype.Type {
	copied, content := *t, *typesig.ContentOf(element)
	if t.Size() == 0 {
		content.Sequence = nil
	} else {
		content.Sequence = typesig.Concat([]typesig.Repetition{{Of: content.Sequence, Count: t.Size() / element.Size()}})
	}
	*typesig.ContentOf(&copied) = content
	return &copied
}

// publish completes t from its layout in bytes, and makes its handle valid. packed is the Go type
// of its element, or nil.
func (t *dataType) publish(bytes, packed *datatype.Type) {
	if t.bytes = layoutOf(bytes); packed != nil {
		t.typed = layoutOf(retyped(bytes, packed))
	}
	low, high, _ := bytes.TrueBounds(1)
	if low == 0 && high == bytes.Size() && high == bytes.Extent() && isOneRun(bytes) {
		t.denseBytes = high
	}
	datatypes.put(handle(t.record.object.handle), t)
}

func isOneRun(t *datatype.Type) bool {
	for run := range t.Runs(1) {
		return run.Bytes == t.Size()
	}
	return false
}
