package algorithm

import "iter"

// partition cuts a buffer into consecutive parts. It returns the offset at
// which a part starts, and for the number of parts the buffer's size.
type partition func(part int) int

// equalParts is the partition into parts of the given size.
func equalParts(bytes int) partition {
	return func(part int) int { return part * bytes }
}

// listedParts is the partition into parts of the listed sizes.
func listedParts(sizes []int) partition {
	offsets := make([]int, len(sizes)+1)
	for i, bytes := range sizes {
		offsets[i+1] = offsets[i] + bytes
	}
	return func(part int) int { return offsets[part] }
}

// fairParts cuts bytes into parts of whole units that differ by one at most.
func fairParts(bytes, unit, parts int) partition {
	each, longer := bytes/unit/parts, bytes/unit%parts
	return func(part int) int { return (part*each + min(part, longer)) * unit }
}

// span returns the parts [first, end) of whole.
func (at partition) span(whole ref, first, end int) ref {
	return whole.Slice(at(first), at(end)-at(first))
}

// part returns one part of whole.
func (at partition) part(whole ref, part int) ref { return at.span(whole, part, part+1) }

// segments yields the offset and size of each segment of a buffer, of which
// even an empty buffer has one. A segment is whole units and, unless that
// would make more than limit segments, at most segmentBytes; 0 is no bound.
func segments(bytes, segmentBytes, unit, limit int) iter.Seq2[int, int] {
	size := bytes
	if segmentBytes > 0 {
		size = min(bytes, max(wholeUnits(segmentBytes, unit), ceilDiv(bytes/unit, limit)*unit))
	}
	return func(yield func(offset, bytes int) bool) {
		offset := 0
		for yield(offset, min(size, bytes-offset)) && offset+size < bytes {
			offset += size
		}
	}
}

// wholeUnits rounds bytes down to whole units, at least one.
func wholeUnits(bytes, unit int) int { return max(1, bytes/unit) * unit }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
