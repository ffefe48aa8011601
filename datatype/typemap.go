package datatype

import (
	"sort"

	"github.com/mica-mpi/mica/internal/typemap"
)

// mapCarrier gives the embedded field a name that is not exported.
type mapCarrier = typemap.Carrier

// typeMap is a Type as a [typemap.Map].
type typeMap Type

func (t *Type) carryMap() { t.mapCarrier = typemap.Carry((*typeMap)(t)) }

func (m *typeMap) Walk(first, bytes int, yield func(typemap.Run) bool) {
	walker(yield).loop(m.layout, (*Type)(m).extent(), m.first, first, bytes)
}

// A walker receives runs. Its methods take the displacement of a layout's first packed
// byte and a range of its packed bytes, and report whether to go on.
type walker func(typemap.Run) bool

func (yield walker) walk(l *layout, displ, offset, bytes int) bool {
	switch {
	case l == nil || l.isRun():
		return yield(typemap.Run{Offset: displ + offset, Bytes: bytes, Count: 1})
	case l.body != nil:
		return yield.loop(l.body, l.stride, displ, offset, bytes)
	}
	i := sort.Search(len(l.parts), func(i int) bool { return l.parts[i].start > offset }) - 1
	for offset -= l.parts[i].start; bytes > 0; i, offset = i+1, 0 {
		p := &l.parts[i]
		n := min(p.bytes-offset, bytes)
		if !yield.walk(p.body, displ+p.displ, offset, n) {
			return false
		}
		bytes -= n
	}
	return true
}

func (yield walker) loop(body *layout, stride, displ, offset, bytes int) bool {
	if body.isRun() && stride == body.bytes {
		return bytes == 0 || yield.walk(body, displ, offset, bytes)
	}
	displ, offset = displ+offset/body.bytes*stride, offset%body.bytes
	for ; bytes > 0; offset = 0 {
		count, n := 1, min(body.bytes-offset, bytes)
		if body.isRun() && offset == 0 && bytes-n >= n {
			count = bytes / n
			if !yield(typemap.Run{Offset: displ, Bytes: n, Stride: stride, Count: count}) {
				return false
			}
		} else if !yield.walk(body, displ, offset, n) {
			return false
		}
		displ, bytes = displ+count*stride, bytes-count*n
	}
	return true
}

func (m *typeMap) Order() typemap.Order {
	return outlines{}.of(m.layout).followedAt((*Type)(m).extent())
}

// An outline is a layout's order, and where its last block lies.
type outline struct {
	order typemap.Order
	last  interval
}

// followedAt returns the order of the layout and a block that comes next.
func (o outline) followedAt(displ int) typemap.Order {
	switch {
	case displ < o.last.low:
		return typemap.Backward
	case displ < o.last.high:
		return max(o.order, typemap.Overlapping)
	}
	return o.order
}

func (o outline) movedBy(displ int) outline {
	return outline{o.order, interval{o.last.low + displ, o.last.high + displ}}
}

// outlines remembers those found, since a layout may share its parts many times over.
type outlines map[*layout]outline

func (known outlines) of(l *layout) outline {
	o, found := known[l]
	switch {
	case found:
		return o
	case l.isRun():
		return outline{last: interval{0, l.bytes}}
	case l.body != nil:
		o = known.of(l.body)
		o.order = o.followedAt(l.stride)
		o = o.movedBy((l.bytes/l.body.bytes - 1) * l.stride)
	}
	for _, p := range l.parts {
		next := outline{last: interval{0, p.bytes}}
		if p.body != nil {
			next = known.of(p.body)
		}
		next.order = max(next.order, o.followedAt(p.displ))
		o = next.movedBy(p.displ)
	}
	known[l] = o
	return o
}
