package colltest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

const guardBytes = 64

// layout is a way to describe elements. All have one signature.
type layout int

const (
	flat   layout = iota // a count of adjacent elements
	spaced               // a count of elements, with a gap after each
	lumped               // flat, with each block one element of a derived type
	vector               // spaced, likewise
	layouts
)

// region is the memory of one side of a call, between guard cells, and a twin
// that holds what should be there.
type region struct {
	name         string
	data         *dataKind
	layout       layout
	pitch        int   // bytes from one element to the next
	counts       []int // of each block
	displs       []int // in pitches
	memory, want []byte
}

// newRegion lays blocks in order, or else scattered: backwards, with gaps.
func newRegion(name string, d *dataKind, l layout, counts []int, scattered bool) *region {
	r := &region{name: name, data: d, layout: l, pitch: d.bytes, counts: counts, displs: make([]int, len(counts))}
	if l == spaced || l == vector {
		r.pitch *= 2
	}
	end := 0
	for block := range counts {
		if scattered {
			block = len(counts) - 1 - block
			end += block % 2
		}
		r.displs[block] = end
		end += counts[block]
	}
	r.memory = make([]byte, end*r.pitch+2*guardBytes)
	r.want = make([]byte, len(r.memory))
	return r
}

// unit returns the type of a single element and its gap.
func (r *region) unit() *datatype.Type {
	if r.pitch == r.data.bytes {
		return r.data.element
	}
	return datatype.Resized(r.data.element, 0, r.pitch)
}

func (r *region) elements() int { return (len(r.memory) - 2*guardBytes) / r.pitch }

// view describes the count elements from first on, as a number of equal parts.
func (r *region) view(first, count, parts int) mpi.Buffer {
	memory := r.memory[guardBytes+first*r.pitch:][:count*r.pitch]
	switch {
	case r.layout == lumped && parts > 0:
		return mpi.View(memory, parts, datatype.Contiguous(count/parts, r.data.element))
	case r.layout == vector && parts > 0:
		part := datatype.Vector(count/parts, 1, 2, r.data.element)
		return mpi.View(memory, parts, datatype.Resized(part, 0, count/parts*r.pitch))
	default:
		return mpi.View(memory, count, r.unit())
	}
}

// argument returns the region as the given kind of side. A whole one splits into parts.
func (r *region) argument(s side, parts int) argument {
	switch s {
	case varying:
		return argument{blocks: r.view(0, r.elements(), 0).Blocks(slices.Clone(r.counts), slices.Clone(r.displs))}
	case separate:
		each := make([]mpi.Buffer, len(r.counts))
		for block, count := range r.counts {
			each[block] = r.view(r.displs[block], count, block%2)
		}
		return argument{each: each}
	default:
		return argument{buffer: r.view(0, r.elements(), parts)}
	}
}

// wipe fills the twin with a pattern, so that stray copies of gaps show too.
func (r *region) wipe(salt int) {
	const period = 61
	for i := range period {
		r.want[i] = byte(i+37*salt) | 0x80
	}
	for filled := period; filled < len(r.want); filled *= 2 {
		copy(r.want[filled:], r.want[:filled])
	}
}

// store writes packed elements to the twin, from the start of a block on.
func (r *region) store(block int, packed []byte) {
	twin := r.want[guardBytes+r.displs[block]*r.pitch:]
	if r.pitch == r.data.bytes {
		copy(twin, packed)
		return
	}
	for i := 0; i*r.data.bytes < len(packed); i++ {
		copy(twin[i*r.pitch:][:r.data.bytes], packed[i*r.data.bytes:])
	}
}

// load returns count elements of the memory, packed, from the start of a block on.
func (r *region) load(block, count int) []byte {
	if r.pitch == r.data.bytes {
		return bytes.Clone(r.memory[guardBytes+r.displs[block]*r.pitch:][:count*r.pitch])
	}
	packed := make([]byte, 0, count*r.data.bytes)
	for i := range count {
		packed = append(packed, r.memory[guardBytes+(r.displs[block]+i)*r.pitch:][:r.data.bytes]...)
	}
	return packed
}

// compare describes the first place where the memory differs from its twin.
func (r *region) compare() error {
	if bytes.Equal(r.memory, r.want) {
		return nil
	}
	at := 0
	for r.memory[at] == r.want[at] {
		at++
	}
	offset := at - guardBytes
	if offset < 0 || at >= len(r.memory)-guardBytes {
		return fmt.Errorf("a guard cell was overwritten, at byte %d of the %s buffer of %d", offset, r.name, len(r.memory)-2*guardBytes)
	}
	for block, count := range r.counts {
		if i := offset/r.pitch - r.displs[block]; 0 <= i && i < count && offset%r.pitch < r.data.bytes {
			at -= offset % r.pitch
			return fmt.Errorf("element %d of block %d of the %s buffer has the bytes %x, want %x",
				i, block, r.name, r.memory[at:][:r.data.bytes], r.want[at:][:r.data.bytes])
		}
	}
	return fmt.Errorf("a gap was overwritten, at byte %d of the %s buffer", offset, r.name)
}
