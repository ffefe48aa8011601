package rma

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/extent"
)

// AddressBytes is the size of each part of a dynamic window, in which an offset is an address.
const AddressBytes = 1 << 62

// Attached is the memory that a rank has opened in a dynamic window. An access holds the read lock
// from its check to its last store, so none touches memory that has been detached.
type Attached struct {
	sync.RWMutex
	pieces []piece     // ascending, disjoint and not empty
	empty  map[int]int // how often no bytes have been attached at an address
	bytes  int
}

type piece struct {
	address int
	memory  []byte
}

func (p piece) end() int { return p.address + len(p.memory) }

func addressOf(memory []byte) int { return int(extent.Of(datatype.Bytes(memory)).Low) }

// search returns the index of the first piece that ends after address.
func (a *Attached) search(address int) int {
	i, _ := slices.BinarySearchFunc(a.pieces, address, func(p piece, address int) int { return cmp.Compare(p.end()-1, address) })
	return i
}

// Attach opens memory, unless some of it is open already.
func (a *Attached) Attach(memory []byte) error {
	a.Lock()
	defer a.Unlock()
	added := piece{addressOf(memory), memory}
	i := a.search(added.address)
	if i < len(a.pieces) && a.pieces[i].address < added.end() {
		return errs.New(errs.ErrArg, "the %d bytes at %#x overlap the %d that are attached at %#x",
			len(memory), added.address, len(a.pieces[i].memory), a.pieces[i].address)
	}
	a.pieces, a.bytes = slices.Insert(a.pieces, i, added), a.bytes+len(memory)
	return nil
}

// AttachNothing is Attach for no bytes, which only lets a Detach succeed.
func (a *Attached) AttachNothing(address int) {
	a.Lock()
	defer a.Unlock()
	if a.empty == nil {
		a.empty = map[int]int{}
	}
	a.empty[address]++
}

// Detach undoes the Attach that began at address.
func (a *Attached) Detach(address int) error {
	a.Lock()
	defer a.Unlock()
	switch i := a.search(address); {
	case i < len(a.pieces) && a.pieces[i].address == address:
		a.bytes -= len(a.pieces[i].memory)
		a.pieces = slices.Delete(a.pieces, i, i+1)
	case a.empty[address] > 1:
		a.empty[address]--
	case a.empty[address] == 1:
		delete(a.empty, address)
	default:
		return errs.New(errs.ErrArg, "no attached memory begins at %#x", address)
	}
	return nil
}

// Bytes returns how much is attached. It needs the read lock.
func (a *Attached) Bytes() int { return a.bytes }

// Check returns ErrRange unless every block of r is attached. r lies within AddressBytes, and the
// caller has the read lock.
func (a *Attached) Check(r datatype.Run) error {
	if a.covers(bounds(r)) {
		return nil
	}
	for i := range r.Count {
		if low := r.Offset + i*r.Stride; !a.covers(low, low+r.Bytes) {
			return errs.New(errs.ErrRange, "the %d bytes at %#x are not all attached to the window", r.Bytes, low)
		}
	}
	return nil
}

// covers allows for pieces that adjoin.
func (a *Attached) covers(low, high int) bool {
	for i := a.search(low); low < high && i < len(a.pieces) && a.pieces[i].address <= low; i++ {
		low = a.pieces[i].end()
	}
	return low >= high
}

// locate returns the memory from the lowest block of r, which has passed Check, to the highest,
// and r within that.
func (a *Attached) locate(r datatype.Run) ([]byte, datatype.Run) {
	low, high := bounds(r)
	first := a.pieces[a.search(low)]
	r.Offset -= low
	return extend(first.memory[low-first.address:], high-low), r
}

func bounds(r datatype.Run) (low, high int) {
	last := r.Offset + (r.Count-1)*r.Stride
	return min(r.Offset, last), max(r.Offset, last) + r.Bytes
}
