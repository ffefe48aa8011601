//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"cmp"
	"errors"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/mpi"
)

// A window is Go's side of an MPI_Win.
type window struct {
	library.Window[*mpi.Window[byte], *mpi.Request]
	record *C.struct_win
	owner  *errorOwner
	group  mpi.Group
	epochs
}

var windows table[window]

const winNull handle = 0x110

// The hints that say how a window was allocated.
const alignmentHint, noncontiguousHint = "mpi_minimum_memory_alignment", "alloc_shared_noncontig"

// cacheLineBytes is the least alignment of allocated parts, unless they must lie end to end.
const cacheLineBytes = 64

func (c *communicator) createWindow(base address, size, unit int, info *infoRecord, result *handle) error {
	memory, refusal := region(base, size)
	w, err := c.newWindow(C.MPI_WIN_FLAVOR_CREATE, library.WindowPart{Bytes: size, Memory: memory, UnitBytes: unit, Refusal: refusal}, info, result)
	if err == nil {
		w.parts()[c.rank].base = C.uintptr_t(base) // even if it has no bytes
	}
	return err
}

// region returns memory that the application opens to others.
func region(base address, size int) ([]byte, error) {
	switch {
	case size < 0 || size > maxSpanBytes:
		return nil, fail(C.MPI_ERR_SIZE, "size %d is outside [0, %d]", size, maxSpanBytes)
	case size > 0 && (base < firstPage || base > rma.AddressBytes-maxSpanBytes):
		return nil, fail(errArg, "the base of %d bytes is %#x, which is no address", size, base)
	}
	return array[byte](base, size), nil
}

func (c *communicator) createDynamicWindow(info *infoRecord, result *handle) error {
	_, err := c.newWindow(C.MPI_WIN_FLAVOR_DYNAMIC, library.WindowPart{Dynamic: true, UnitBytes: 1}, info, result)
	return err
}

const flavorAllocate, flavorShared = C.MPI_WIN_FLAVOR_ALLOCATE, C.MPI_WIN_FLAVOR_SHARED

func (c *communicator) allocateWindow(flavor C.int, size, unit int, info *infoRecord, base *address, result *handle) error {
	part, given := library.WindowPart{Bytes: size, Allocated: true, UnitBytes: unit}, hints(info)
	if flavor == flavorAllocate || given[noncontiguousHint] == "true" {
		part.AlignBytes = cacheLineBytes
		if wanted, _ := strconv.Atoi(given[alignmentHint]); bits.OnesCount(uint(wanted)) == 1 { // any other is ignored, as hints may be
			part.AlignBytes = min(max(wanted, cacheLineBytes), os.Getpagesize())
		}
	}
	if size < 0 {
		part.Refusal = fail(C.MPI_ERR_SIZE, "size %d is negative", size)
	} else if size > maxSpanBytes {
		part.Refusal = fail(errNoMem, "%d bytes are more than a process can address", size)
	}
	w, err := c.newWindow(flavor, part, info, result)
	if err != nil {
		return err
	}
	if w.AlignBytes > 0 {
		showHints(&w.record.object, map[string]string{alignmentHint: strconv.Itoa(w.AlignBytes)})
	}
	if flavor == flavorShared {
		showHints(&w.record.object, map[string]string{noncontiguousHint: strconv.FormatBool(w.AlignBytes > 0)})
		for rank := range c.peers {
			if w.Core.Parts[rank].Memory == nil { // then every rank finds one
				*result = winNull
				return cmp.Or(fail(C.MPI_ERR_RMA_SHARED, "rank %d cannot share memory with this one; split the communicator by MPI_COMM_TYPE_SHARED", rank), w.free())
			}
		}
	}
	*base = address(w.parts()[c.rank].base)
	return nil
}

// newWindow takes part even with a bad argument, so that the other ranks get an error too.
func (c *communicator) newWindow(flavor C.int, part library.WindowPart, info *infoRecord, result *handle) (*window, error) {
	refusal := part.Refusal
	if part.UnitBytes < 1 {
		refusal = fail(C.MPI_ERR_DISP, "the displacement unit %d is not positive", part.UnitBytes)
	}
	if part.Info = parameters(info, "osc"); refusal != nil {
		part.Refusal = errs.New(errs.ErrArg, "%v", refusal)
	}
	defineForeignOperators()
	made, err := library.NewWindow[*mpi.Window[byte], *mpi.Request](c.Comm, part)
	if *result = winNull; errors.Is(err, rma.ErrNoRoom) {
		return nil, fail(errNoMem, "%v", err)
	} else if err != nil {
		return nil, cmp.Or(refusal, err)
	}

	w := &window{Window: made, record: C.new_win(c.record.group, flavor, C.MPI_Aint(part.UnitBytes)), group: c.Group()}
	w.owner, w.locks = &errorOwner{handle: handle(w.record.object.handle)}, make([]atomic.Int32, c.peers)
	for rank, p := range slices.Backward(w.parts()) {
		if made.Public.Len(rank) > 0 {
			w.record.first_part = C.int(rank)
		}
		if memory := made.Core.Parts[rank].Memory; len(memory) > 0 {
			p.base, p.size = C.uintptr_t(addressOf(&memory[0])), C.MPI_Aint(len(memory))
		}
		p.disp_unit = C.MPI_Aint(made.UnitBytes[rank])
		w.parts()[rank] = p
	}
	C.accept_hints(&w.record.object, info)
	showHints(&w.record.object, part.Info)
	showHints(&w.record.object, map[string]string{"osc": made.Public.Provider()})
	windows.put(w.owner.handle, w)
	*result = w.owner.handle
	return w, nil
}

func (w *window) parts() []C.struct_win_part { return items(w.record.parts, len(w.UnitBytes)) }

func (w *window) attached() *rma.Attached {
	if w.record.flavor != C.MPI_WIN_FLAVOR_DYNAMIC {
		refuse(C.MPI_ERR_RMA_FLAVOR, "the window is not from MPI_Win_create_dynamic")
	}
	return w.Core.Own().Attached
}

func (w *window) attach(base address, size int) error {
	attached := w.attached()
	memory, err := region(base, size)
	switch {
	case err != nil:
		return err
	case size == 0:
		attached.AttachNothing(int(base))
		return nil
	}
	return attachError(attached.Attach(memory))
}

func (w *window) detach(base address) error { return attachError(w.attached().Detach(int(base))) }

func attachError(err error) error {
	if err != nil {
		return fail(C.MPI_ERR_RMA_ATTACH, "%v", err)
	}
	return nil
}

func (w *window) free() error {
	if w.Core.Own().Err() == nil { // or else the epochs cannot be closed
		if err := cmp.Or(w.needNoAccessEpoch(), w.needNoExposure()); err != nil {
			return err
		}
	}
	if err := fromC(C.delete_attributes(&w.record.object)); err != nil {
		return err
	}
	err := w.Public.Free()
	windows.remove(w.owner.handle)
	if C.release(&w.record.object); isLoss(err) {
		return nil // the window is gone all the same, and had no access left to lose
	}
	return err
}
