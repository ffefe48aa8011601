package rma

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/extent"
	"github.com/mica-mpi/mica/internal/memcopy"
)

// Contains reports whether r, which may hold any numbers, is not empty and lies in p.
func (p *Part) Contains(r datatype.Run) bool {
	last := p.Bytes - r.Bytes // the highest offset of a block
	switch {
	case r.Bytes < 1 || r.Count < 1 || r.Offset < 0 || r.Offset > last:
		return false
	case r.Count == 1:
		return true
	}
	return r.Stride <= (last-r.Offset)/(r.Count-1) && r.Stride >= -r.Offset/(r.Count-1)
}

// Apply copies r to result, unless that is empty, and then applies o to it. data and result
// are packed, and just as long as o needs. r holds whole elements, and its Footprint lies in Memory or
// has passed Attached.Check. A Padded operator needs the short lock.
func (p *Part) Apply(r datatype.Run, o Operator, data, result []byte) {
	memory := p.Memory
	if p.Attached != nil {
		var within datatype.Run
		memory, within = p.Attached.locate(o.Footprint(r))
		r.Offset = within.Offset
	}
	if o&Padded != 0 {
		applyPadded(memory, r, o&^Padded, data, result, p.control.operand[:])
	} else {
		apply(memory, r, o, data, result)
	}
}

func apply(memory []byte, r datatype.Run, o Operator, data, result []byte) {
	if len(result) > 0 {
		copyBlocks(result, 0, r.Bytes, memory, r.Offset, r.Stride, r)
	}
	switch o {
	case NoOp:
	case Replace:
		copyBlocks(memory, r.Offset, r.Stride, data, 0, r.Bytes, r)
	case CompareAndSwap:
		swapIfEqual(memory[r.Offset:][:r.Bytes], data)
	default:
		for i := range r.Count {
			Reduce(memory[r.Offset+i*r.Stride:][:r.Bytes], o, data[i*r.Bytes:][:r.Bytes])
		}
	}
}

// Reduce applies a reduction to a block, which is as long as data.
func Reduce(block []byte, o Operator, data []byte) {
	if len(block) != wordBytes || !addWord(block, o, data) {
		_ = bound[o].Kernel.Apply(block, block, data) // the lengths are right
	}
}

// addWord is the fast path of a counter. It leaves all else, a NaN included, to the kernel.
func addWord(word []byte, o Operator, data []byte) (added bool) {
	left, right := binary.NativeEndian.Uint64(word), binary.NativeEndian.Uint64(data)
	switch o {
	case sumOfInt64, sumOfUint64:
		binary.NativeEndian.PutUint64(word, left+right)
		return true
	case sumOfFloat64:
		if sum := math.Float64frombits(left) + math.Float64frombits(right); !math.IsNaN(sum) {
			binary.NativeEndian.PutUint64(word, math.Float64bits(sum))
			return true
		}
	}
	return false
}

// Fetch is Apply on one element, as long as result, for arguments that must not escape. The
// caller holds the short lock.
func (p *Part) Fetch(offset int, o Operator, data, result []byte) {
	element := p.Memory[offset:][:len(result)]
	if len(element) != wordBytes {
		copy(result, element)
	} else if *(*[wordBytes]byte)(result) = [wordBytes]byte(element); o.IsReduction() && addWord(element, o, data) {
		return
	}
	switch o {
	case NoOp:
	case Replace:
		copy(element, data)
	case CompareAndSwap:
		swapIfEqual(element, data)
	default:
		kernel, operand := &bound[o].Kernel, p.control.operand[:]
		for len(data) > 0 {
			n := copy(operand, data)
			_ = kernel.Apply(element[:n], element[:n], operand[:n]) // the lengths are right
			element, data = element[n:], data[n:]
		}
	}
}

// swapIfEqual takes the value to compare with, followed by the value to store.
func swapIfEqual(element, data []byte) {
	if bytes.Equal(element, data[:len(element)]) {
		copy(element, data[len(element):])
	}
}

// copyBlocks copies r.Count blocks of r.Bytes.
func copyBlocks(dst []byte, to, dstStride int, src []byte, from, srcStride int, r datatype.Run) {
	for range r.Count {
		if r.Bytes == wordBytes {
			*(*[wordBytes]byte)(dst[to:]) = [wordBytes]byte(src[from:])
		} else {
			Copy(dst[to:], src[from:][:r.Bytes])
		}
		to, from = to+dstStride, from+srcStride
	}
}

// Copy is copy that leaves long data in the caches. dst is no shorter than src.
func Copy(dst, src []byte) {
	if len(src) <= PieceBytes {
		copy(dst, src)
	} else {
		copyLong(dst, src)
	}
}

func copyLong(dst, src []byte) {
	if extent.Collide(datatype.Bytes(dst[:len(src)]), datatype.Bytes(src)) {
		copy(dst, src)
	} else {
		memcopy.Cached(dst, src)
	}
}
