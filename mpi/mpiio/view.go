package mpiio

import (
	"cmp"
	"iter"
	"sort"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typemap"
	"github.com/mica-mpi/mica/internal/typesig"
)

// maxFileBytes leaves room to add to any offset.
const maxFileBytes = 1 << 62

// A view lays a rank's data over the file. An index counts the bytes of that data, and an
// offset those of the file. Views are immutable.
type view struct {
	disp int
	elem *datatype.Type
	// layout is nil if the view shows nothing.
	layout typemap.Map
	// overlapping says that offsets do not always grow with indices.
	overlapping bool
	// capacity bounds the indices, so that offsets stay below maxFileBytes.
	capacity int
}

var byteView, _ = newView(0, datatype.For[byte](), datatype.For[byte](), false)

func newView(disp int, elem, layout *datatype.Type, readOnly bool) (*view, error) {
	v := &view{disp: disp, elem: elem}
	switch err := cmp.Or(elem.Err(), layout.Err()); {
	case err != nil:
		return nil, err
	case disp < 0 || disp > maxFileBytes:
		return nil, errs.New(errs.ErrArg, "displacement %d is outside [0, 2^62]", disp)
	case elem.Size() == 0:
		return nil, errs.New(errs.ErrType, "the elem, %v, holds no data", elem)
	case !v.isElems(layout, layout.Size()):
		return nil, errs.New(errs.ErrType, "the layout, %v, is not made of whole elems of %v", layout, elem)
	case layout.Size() == 0:
		return v, nil
	}
	v.layout = typemap.Of(layout)
	low, high, _ := layout.TrueBounds(1)
	order := v.layout.Order()
	switch v.overlapping = order == typemap.Overlapping; {
	case low < 0:
		return nil, errs.New(errs.ErrType, "the layout, %v, has data at the negative displacement %d", layout, low)
	case order == typemap.Backward:
		return nil, errs.New(errs.ErrType, "the layout, %v, goes backward when repeated at its extent of %d bytes; "+
			"sort its displacements, and give the buffer the other order", layout, layout.Extent())
	case v.overlapping && !readOnly:
		return nil, errs.New(errs.ErrType, "the layout, %v, overlaps itself when repeated at its extent of %d bytes, "+
			"which needs a file opened for reading alone", layout, layout.Extent())
	case high > maxFileBytes-disp:
		return nil, errs.New(errs.ErrType, "the layout, %v, reaches past byte 2^62", layout)
	}
	repeats := 1 + (maxFileBytes-disp-high)/max(layout.Extent(), 1)
	v.capacity = min(repeats, maxFileBytes/layout.Size()) * layout.Size()
	return v, nil
}

// isElems reports whether some bytes of an array of t are whole elems. As in a message,
// plain bytes on either side match anything.
func (v *view) isElems(t *datatype.Type, bytes int) bool {
	return bytes%v.elem.Size() == 0 && typesig.ContentOf(v.elem).Accepts(typesig.ContentOf(t).Signature(bytes), bytes)
}

// runs yields where the indices [first, end) lie in the file.
func (v *view) runs(first, end int) iter.Seq[typemap.Run] {
	return func(yield func(typemap.Run) bool) {
		if first < end {
			v.layout.Walk(first, end-first, func(r typemap.Run) bool {
				r.Offset += v.disp
				return yield(r)
			})
		}
	}
}

// blocks yields the offset and size of each longest stretch of adjacent bytes among the
// indices [first, end).
func (v *view) blocks(first, end int) iter.Seq2[int, int] {
	return func(yield func(offset, bytes int) bool) {
		start, bytes := 0, 0
		for r := range v.runs(first, end) {
			for i := range r.Count {
				if offset := r.Offset + i*r.Stride; offset != start+bytes {
					if bytes > 0 && !yield(start, bytes) {
						return
					}
					start, bytes = offset, 0
				}
				bytes += r.Bytes
			}
		}
		if bytes > 0 {
			yield(start, bytes)
		}
	}
}

// hasMoreBlocks reports whether the indices [first, end) make up more than n blocks.
func (v *view) hasMoreBlocks(first, end, n int) bool {
	for range v.blocks(first, end) {
		if n--; n < 0 {
			return true
		}
	}
	return false
}

// offset returns where the byte at an index lies.
func (v *view) offset(index int) (offset int) {
	for r := range v.runs(index, index+1) {
		offset = r.Offset
	}
	return offset
}

// offsetOfElem returns where the elem at a position starts.
func (v *view) offsetOfElem(position int) (int, error) {
	switch {
	case position < 0:
		return 0, errs.New(errs.ErrArg, "offset %d is negative", position)
	case v.layout == nil:
		return v.disp, nil
	case position >= v.capacity/v.elem.Size():
		return 0, errs.New(errs.ErrArg, "offset %d lies past byte 2^62", position)
	}
	return v.offset(position * v.elem.Size()), nil
}

// before returns the end of those indices of [first, end) that lie before an offset.
func (v *view) before(offset, first, end int) int {
	switch {
	case first == end || v.offset(first) >= offset:
		return first
	case v.offset(end-1) < offset:
		return end
	}
	return first + sort.Search(end-first, func(i int) bool { return v.offset(first+i) >= offset })
}
