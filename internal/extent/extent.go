// Package extent tells whether buffers share memory.
package extent

import (
	"unsafe"

	"github.com/mica-mpi/mica/datatype"
)

// Extent is the addresses [Low, High) of a buffer. They are only ever compared,
// and stay valid because a buffer given to a call lives on the heap.
type Extent struct{ Low, High uintptr }

// Of returns the extent of b, which is empty unless b is contiguous.
func Of(b datatype.Buffer) Extent {
	memory, _ := b.Contiguous()
	low := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	return Extent{low, low + uintptr(len(memory))}
}

// IsEmpty reports whether e has no address.
func (e Extent) IsEmpty() bool { return e.Low == e.High }

// Meets reports whether the extents share an address.
func (e Extent) Meets(other Extent) bool { return max(e.Low, other.Low) < min(e.High, other.High) }

// Collide reports whether two buffers are known to share memory.
func Collide(a, b datatype.Buffer) bool { return Of(a).Meets(Of(b)) || a.Same(b) }
