package reduce

import (
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
)

// stageBytes is how much of each operand is packed at a time.
const stageBytes = 8 << 10

var stagePool = sync.Pool{New: func() any { return new([]byte) }}

// ApplySpans is [Kernel.Apply] on spans of any layout. Those that are not
// contiguous are packed a piece at a time.
func (k Kernel) ApplySpans(dst, left, right datatype.Span) error {
	d, dstContiguous := dst.Contiguous()
	l, leftContiguous := left.Contiguous()
	r, rightContiguous := right.Contiguous()
	if dstContiguous && leftContiguous && rightContiguous {
		return k.Apply(d, l, r)
	}

	piece := max(stageBytes/k.ElementBytes(), 1) * k.ElementBytes()
	stage := stagePool.Get().(*[]byte)
	defer stagePool.Put(stage)
	*stage = slices.Grow((*stage)[:0], 2*piece)[:2*piece]
	for done := 0; done < max(dst.Bytes, left.Bytes, right.Bytes); done += piece {
		l = packed(left.Slice(done, piece), (*stage)[:piece])
		r = packed(right.Slice(done, piece), (*stage)[piece:])
		to := dst.Slice(done, piece)
		if d, dstContiguous = to.Contiguous(); !dstContiguous {
			d = (*stage)[piece:][:to.Bytes]
		}
		if err := k.Apply(d, l, r); err != nil {
			return err
		}
		if !dstContiguous {
			to.Buffer.UnpackAt(d, to.Offset)
		}
	}
	return nil
}

// packed returns the bytes of s, in place or packed into stage.
func packed(s datatype.Span, stage []byte) []byte {
	if bytes, ok := s.Contiguous(); ok {
		return bytes
	}
	s.Buffer.PackAt(stage[:s.Bytes], s.Offset)
	return stage[:s.Bytes]
}
