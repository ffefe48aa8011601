package datatype

import (
	"sort"
	"unsafe"
)

// This file moves bytes between a layout and its packed form. Throughout, memory
// points at the layout's first packed byte, the whole layout lies in one slice
// (Buffer checks that), and packed is not empty and ends within the layout.
// Pointers are formed only to bytes that are moved, so none leaves the slice.

type direction bool

const (
	packing   direction = true
	unpacking direction = false
)

// move transfers len(packed) bytes of l, from packed offset on.
func (d direction) move(l *layout, memory unsafe.Pointer, packed []byte, offset int) {
	switch {
	case l.body != nil:
		d.moveLoop(l.body, l.stride, memory, packed, offset)
	case l.parts != nil:
		d.moveList(l.parts, memory, packed, offset)
	default:
		d.moveRun(unsafe.Add(memory, offset), packed)
	}
}

func (d direction) moveRun(memory unsafe.Pointer, packed []byte) {
	dst, src := unsafe.Slice((*byte)(memory), len(packed)), packed
	if d == packing {
		dst, src = src, dst
	}
	copy(dst, src)
}

func (d direction) moveLoop(body *layout, stride int, memory unsafe.Pointer, packed []byte, offset int) {
	displ := 0
	if offset > 0 {
		displ, offset = offset/body.bytes*stride, offset%body.bytes
	}
	for ; len(packed) > 0; displ, offset = displ+stride, 0 {
		if offset == 0 && body.isRun() && len(packed) >= body.bytes {
			count := len(packed) / body.bytes
			d.moveRuns(unsafe.Add(memory, displ), stride, unsafe.Pointer(&packed[0]), body.bytes, count)
			packed, displ = packed[count*body.bytes:], displ+(count-1)*stride
			continue
		}
		n := min(body.bytes-offset, len(packed))
		d.move(body, unsafe.Add(memory, displ), packed[:n], offset)
		packed = packed[n:]
	}
}

func (d direction) moveList(parts []part, memory unsafe.Pointer, packed []byte, offset int) {
	i := 0
	if offset > 0 {
		i = sort.Search(len(parts), func(i int) bool { return parts[i].start > offset }) - 1
		offset -= parts[i].start
	}
	for ; len(packed) > 0; i, offset = i+1, 0 {
		p := &parts[i]
		n := min(p.bytes-offset, len(packed))
		if p.body == nil {
			d.moveRun(unsafe.Add(memory, p.displ+offset), packed[:n])
		} else {
			d.move(p.body, unsafe.Add(memory, p.displ), packed[:n], offset)
		}
		packed = packed[n:]
	}
}

// moveRuns transfers count whole runs that lie stride bytes apart in memory.
func (d direction) moveRuns(memory unsafe.Pointer, stride int, packed unsafe.Pointer, runBytes, count int) {
	dst, dstStride, src, srcStride := memory, stride, packed, runBytes
	if d == packing {
		dst, dstStride, src, srcStride = src, srcStride, dst, dstStride
	}
	switch runBytes {
	case 1:
		copyStrided[[1]byte](dst, dstStride, src, srcStride, count)
	case 2:
		copyStrided[[2]byte](dst, dstStride, src, srcStride, count)
	case 4:
		copyStrided[[4]byte](dst, dstStride, src, srcStride, count)
	case 8:
		copyStrided[[8]byte](dst, dstStride, src, srcStride, count)
	case 16:
		copyStrided[[16]byte](dst, dstStride, src, srcStride, count)
	default:
		for i := range count {
			copy(unsafe.Slice((*byte)(unsafe.Add(dst, i*dstStride)), runBytes),
				unsafe.Slice((*byte)(unsafe.Add(src, i*srcStride)), runBytes))
		}
	}
}

// copyStrided stays out of line so that its loop has the registers to itself.
//
//go:noinline
func copyStrided[Run any](dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, count int) {
	to, from := 0, 0
	for ; count >= 4; to, from, count = to+4*dstStride, from+4*srcStride, count-4 {
		d, s := unsafe.Add(dst, to), unsafe.Add(src, from)
		*(*Run)(d) = *(*Run)(s)
		*(*Run)(unsafe.Add(d, dstStride)) = *(*Run)(unsafe.Add(s, srcStride))
		*(*Run)(unsafe.Add(d, 2*dstStride)) = *(*Run)(unsafe.Add(s, 2*srcStride))
		*(*Run)(unsafe.Add(d, 3*dstStride)) = *(*Run)(unsafe.Add(s, 3*srcStride))
	}
	for ; count > 0; to, from, count = to+dstStride, from+srcStride, count-1 {
		*(*Run)(unsafe.Add(dst, to)) = *(*Run)(unsafe.Add(src, from))
	}
}
