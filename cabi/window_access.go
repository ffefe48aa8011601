//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/rma"
	onesided "github.com/mica-mpi/mica/internal/window"
	"github.com/mica-mpi/mica/mpi"
)

// A place is the target's side of an access.
type place struct {
	rank, disp, count int
	datatype          *dataType
}

// offset admits an access, and returns its displacement in bytes.
func (w *window) offset(rank, disp int) int {
	w.admit(rank)
	high, low := bits.Mul(uint(max(disp, -disp)), uint(w.UnitBytes[rank]))
	if high > 0 || low > math.MaxInt {
		refuse(C.MPI_ERR_RMA_RANGE, "displacement %d, in units of %d bytes, is more than an MPI_Aint holds", disp, w.UnitBytes[rank])
	}
	return disp * w.UnitBytes[rank]
}

// plain returns b's memory for the short path, or nil unless b and p are each one run, of the same length.
func (p place) plain(b buffer) []byte {
	t, bytes := p.datatype, times(p.count, p.datatype.committed().denseBytes)
	if b.datatype != handle(t.record.object.handle) {
		t = needDatatype(b.datatype).committed()
	}
	if b.address < firstPage || bytes > maxSpanBytes || bytes != times(b.count, t.denseBytes) {
		return nil
	}
	return array[byte](b.address, bytes)
}

func (p place) view(offset int) onesided.View {
	return onesided.View{Rank: p.rank, At: offset, Count: p.count, Type: p.datatype.bytes.Type}
}

func (w *window) put(origin buffer, p place) error {
	if p.rank == mpi.ProcNull {
		return nil
	}
	offset := w.offset(p.rank, p.disp)
	if data := p.plain(origin); data != nil {
		return w.Core.Put(data, p.rank, offset)
	}
	v := p.view(offset)
	v.Data = origin.data()
	return w.Core.AccessUntyped(&v, rma.Replace, 1)
}

func (w *window) get(origin buffer, p place) error {
	if p.rank == mpi.ProcNull {
		return nil
	}
	offset := w.offset(p.rank, p.disp)
	if result := p.plain(origin); result != nil {
		return w.Core.Get(result, p.rank, offset)
	}
	v := p.view(offset)
	v.Fetch, v.Result = true, origin.data()
	return w.Core.AccessUntyped(&v, rma.NoOp, 1)
}

// operator returns what op does at p, and the size of what must be atomic. If p is empty, any op will do.
func (p place) operator(origin buffer, op *opRecord) (o rma.Operator, elementBytes int) {
	t := p.datatype
	if p.count == 0 || t.record.size == 0 {
		return rma.Replace, 1
	}
	o = t.accumulating(op)
	if (o &^ rma.Padded).IsReduction() && origin.count != 0 && origin.datatype != handle(t.record.object.handle) {
		needDatatype(origin.datatype).needElementsOf(t)
	}
	return o, int(cmp.Or(t.element, t).record.size)
}

func (w *window) accumulate(origin buffer, p place, op *opRecord) error {
	if isNoOp(op) {
		return fail(errOp, "MPI_NO_OP is only for the calls that fetch")
	} else if p.rank == mpi.ProcNull {
		return nil
	}
	offset := w.offset(p.rank, p.disp)
	o, elementBytes := p.operator(origin, op)
	if data := p.plain(origin); data != nil && o&rma.Padded == 0 {
		return w.Core.Accumulate(o, data, nil, p.rank, offset, elementBytes)
	}
	v := p.view(offset)
	v.Atomic, v.Data = true, origin.data()
	return w.Core.AccessUntyped(&v, o, elementBytes)
}

func (w *window) getAccumulate(origin, result buffer, p place, op *opRecord) error {
	onlyFetches := isNoOp(op)
	if p.rank == mpi.ProcNull {
		return nil
	}
	offset, origin := w.offset(p.rank, p.disp), origin.unless(onlyFetches)
	o, elementBytes := p.operator(origin, op)
	if old := p.plain(result); old != nil && o&rma.Padded == 0 {
		if onlyFetches {
			return w.Core.Accumulate(o, nil, old, p.rank, offset, elementBytes)
		}
		apart := max(origin.address, result.address)-min(origin.address, result.address) >= address(len(old))
		if data := p.plain(origin); data != nil && apart {
			return w.Core.Accumulate(o, data, old, p.rank, offset, elementBytes)
		}
	}
	v := p.view(offset)
	v.Atomic, v.Fetch, v.Data, v.Result = true, true, origin.data(), result.data()
	return w.Core.AccessUntyped(&v, o, elementBytes)
}

func (w *window) fetchAndOp(origin, result address, p place, op *opRecord) error {
	h := handle(p.datatype.needPredefined().record.object.handle)
	return w.getAccumulate(buffer{origin, 1, h}, buffer{result, 1, h}, p, op)
}

// compareAndSwap waits for its result, since the two values must be sent from one buffer.
func (w *window) compareAndSwap(origin, compare, result address, p place) error {
	n := p.datatype.swapBytes()
	if p.rank == mpi.ProcNull {
		return nil
	}
	offset := w.offset(p.rank, p.disp)
	if min(origin, compare, result) < firstPage {
		return fail(errBuffer, "the origin, the value to compare or the result is a null pointer")
	}
	var values [2 * maxSwapBytes]byte
	copy(values[:], array[byte](compare, n))
	copy(values[n:], array[byte](origin, n))
	return w.Core.Fetch(rma.CompareAndSwap, values[:2*n], array[byte](result, n), p.rank, offset)
}

// The calls that the table names.
const (
	callPut, callGet, callAccumulate, callGetAccumulate     = calls.Put, calls.Get, calls.Accumulate, calls.GetAccumulate
	callRput, callRget, callRaccumulate, callRgetAccumulate = calls.Rput, calls.Rget, calls.Raccumulate, calls.RgetAccumulate
	callFetchAndOp, callCompareAndSwap                      = calls.FetchAndOp, calls.CompareAndSwap
)

// track gives a request to an access that has been started, unless err says why it has not.
func (w *window) track(call calls.ID, err error, target int, h *requestHandle) error {
	if err != nil {
		*h = requestHandle(requestNull)
		return w.End(call, err)
	}
	h.create(w.owner, w.Request(call, target))
	return nil
}
