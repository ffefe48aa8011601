package osc

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/reduce"
)

// Operator is what an operation does to the target's bytes: one of the constants, or a
// predefined reduction on one type of element. Its value is the same on every rank of a job. The
// windows of the C library use further values, which only [Window.Serve] need understand.
type Operator uint16

// The operators that need no type.
const (
	// NoOp leaves the bytes as they are, and takes no data.
	NoOp = Operator(rma.NoOp)
	// Replace stores the data.
	Replace = Operator(rma.Replace)
	// CompareAndSwap takes two values for one block, and stores the second if it holds the first.
	CompareAndSwap = Operator(rma.CompareAndSwap)
)

// Reduction returns the operator and the element of a reduction, or else two nils.
func (o Operator) Reduction() (*reduce.Op, *datatype.Type) {
	if r := rma.Operator(o).Reduction(); r != nil {
		return r.Kernel.Op(), r.Element
	}
	return nil, nil
}

// Operation is what happens at the target. A put is Replace, and a get is NoOp with Fetch.
type Operation struct {
	// Run is where, in bytes from the start of the target's part.
	Run      datatype.Run
	Operator Operator
	// Fetch returns the bytes as they were before.
	Fetch bool
}

// DataBytes returns how many packed bytes the operation takes from the origin.
func (o *Operation) DataBytes() int {
	switch o.Operator &^ Operator(rma.Padded) {
	case NoOp:
		return 0
	case CompareAndSwap:
		return 2 * o.Run.Len()
	}
	return o.Run.Len()
}

// ResultBytes returns how many packed bytes it gives back.
func (o *Operation) ResultBytes() int {
	if o.Fetch {
		return o.Run.Len()
	}
	return 0
}

// Access is an operation with its buffers at the origin. It is not empty, and lies within the
// target's part, unless that is for [Window.Serve] to tell.
type Access struct {
	Operation
	// Data has DataBytes, and Result has ResultBytes.
	Data, Result datatype.Span
	// AtomicBytes is the size of the elements that must each be atomic, or 0 in a put or a get.
	AtomicBytes int
}

// Cut removes the first piece of a and returns it. That covers at most limit bytes of the
// target, or the least that keeps elements and blocks whole. Once a is used up, its Run has no length.
func (a *Access) Cut(limit int) (piece Access) {
	piece = *a
	head, rest := &piece.Run, &a.Run
	if rest.Count > 1 {
		head.Count = min(max(limit/rest.Bytes, 1), rest.Count)
		rest.Offset, rest.Count = rest.Offset+head.Count*rest.Stride, rest.Count-head.Count
	} else {
		unit := max(a.AtomicBytes, 1)
		head.Bytes = min(max(limit/unit, 1)*unit, rest.Bytes)
		rest.Offset, rest.Bytes = rest.Offset+head.Bytes, rest.Bytes-head.Bytes
	}
	piece.Data.Bytes, piece.Result.Bytes = piece.DataBytes(), piece.ResultBytes()
	a.Data, a.Result = a.Data.Slice(piece.Data.Bytes, a.Data.Bytes), a.Result.Slice(piece.Result.Bytes, a.Result.Bytes)
	return piece
}
