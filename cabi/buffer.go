//go:build linux && cgo

package cabi

import (
	"math"
	"math/bits"

	"github.com/mica-mpi/mica/mpi"
)

// The arguments that describe memory. Each is looked at only where it is significant.

// A buffer is an address, a count and a datatype.
type buffer struct {
	address  address
	count    int
	datatype handle
}

func bufferOf(a address, count int, datatype handle) buffer { return buffer{a, count, datatype} }

func (b buffer) data() mpi.Buffer {
	switch {
	case b.address == inPlace:
		return mpi.InPlace
	case b.count == 0 && b.datatype == datatypeNull:
		return mpi.Buffer{}
	}
	return needDatatype(b.datatype).data(b.address, b.count)
}

// refuseInPlace is for a call that does not hand data to package mpi, which would.
func refuseInPlace(data mpi.Buffer) {
	if data.IsInPlace() {
		refuse(errBuffer, "MPI_IN_PLACE is only for collectives")
	}
}

// each returns a block of count elements for each of n peers.
func (b buffer) each(n int) mpi.Buffer {
	if b.address != inPlace {
		b = b.unless(n == 0)
		b.count = times(b.count, n)
	}
	return b.data()
}

func (b buffer) unless(insignificant bool) buffer {
	if insignificant {
		return buffer{datatype: datatypeNull}
	}
	return b
}

// ofRoot is the side of a gather or a scatter that has a block for each peer, and ofLeaf the other.
func (b buffer) ofRoot(c *communicator, root int) mpi.Buffer {
	return b.unless(!c.isRoot(root)).each(c.peers)
}

func (b buffer) ofLeaf(root int) mpi.Buffer { return b.unless(root < 0).data() }

// times multiplies two counts.
func times(a, b int) int {
	high, low := bits.Mul(uint(a), uint(b))
	switch {
	case a < 0 || b < 0:
		refuse(errCount, "count %d is negative", min(a, b))
	case high > 0 || low > math.MaxInt:
		refuse(errCount, "%d times %d is more than an MPI_Count holds", a, b)
	}
	return int(low)
}

// blocks is a side of a v collective.
type blocks struct {
	address        address
	counts, displs integers
	datatype       handle
}

func blocksOf(a address, counts, displs integers, datatype handle) blocks {
	return blocks{a, counts, displs, datatype}
}

func (b blocks) each(n int) mpi.Blocks {
	if b.address == inPlace {
		return mpi.InPlace.Blocks(nil, nil)
	}
	counts, displs := b.counts.read(n), b.displs.read(n)
	// Go's displacements are not negative, and lie in a slice: so it covers just the blocks with data.
	first, end := math.MaxInt, math.MinInt
	for i, count := range counts {
		if count > 0 {
			first, end = min(first, displs[i]), max(end, displs[i]+count)
		}
	}
	if first == math.MaxInt {
		return mpi.Buffer{}.Blocks(counts, nil)
	}
	for i, count := range counts {
		if displs[i] -= first; count <= 0 {
			displs[i] = 0
		}
	}
	t := needDatatype(b.datatype).committed()
	return t.bytes.over(b.address+address(first*t.bytes.Extent()), end-first).Blocks(counts, displs)
}

func (b blocks) ofRoot(c *communicator, root int) mpi.Blocks {
	if !c.isRoot(root) {
		return mpi.Blocks{}
	}
	return b.each(c.peers)
}

// parts is a side of a w collective. Its displacements are in bytes.
type parts struct {
	address        address
	counts, displs integers
	datatypes      address
}

func partsOf(a address, counts, displs integers, datatypes address) parts {
	return parts{a, counts, displs, datatypes}
}

func (p parts) each(n int) []mpi.Buffer {
	if p.address == inPlace {
		return []mpi.Buffer{mpi.InPlace}
	}
	all, displs, types := make([]mpi.Buffer, n), p.displs.read(n), array[handle](p.datatypes, n)
	for i, count := range p.counts.read(n) {
		if count != 0 {
			all[i] = needDatatype(types[i]).data(p.address+address(displs[i]), count)
		}
	}
	return all
}
