package schedule

import (
	"fmt"
	"iter"

	"github.com/mica-mpi/mica/datatype"
)

// Pieces yields the destination and the source of each piece of a [CopyPieces] step.
func (s Step) Pieces() iter.Seq2[Ref, Ref] {
	return func(yield func(dst, src Ref) bool) {
		if s.Kind != CopyPieces {
			return
		}
		p := s.pieces()
		for i := 0; i < p.count && yield(p.piece(i)); {
			i++
		}
	}
}

// pieces is count copies of one size, evenly spaced on each side.
type pieces struct {
	dst, src             Ref // the first
	count                int
	dstStride, srcStride int // either may be negative
}

func (p *pieces) piece(i int) (dst, src Ref) {
	return p.dst.Slice(i*p.dstStride, p.dst.Bytes), p.src.Slice(i*p.srcStride, p.src.Bytes)
}

// step keeps the size of a piece in Peer and their number in Tag, negated if the two
// sides run in opposite directions, so that no step grows for the sake of this kind.
func (p *pieces) step() Step {
	cover := func(first Ref, stride int) Ref {
		reach := (p.count - 1) * stride
		return first.Slice(min(reach, 0), first.Bytes+max(reach, -reach))
	}
	step := Step{Kind: CopyPieces, Dst: cover(p.dst, p.dstStride), Src: cover(p.src, p.srcStride), Peer: p.dst.Bytes, Tag: p.count}
	if p.dstStride < 0 != (p.srcStride < 0) {
		step.Tag = -p.count
	}
	return step
}

func (s *Step) pieces() pieces {
	bytes, count := s.Peer, max(s.Tag, -s.Tag)
	p := pieces{s.Dst.Slice(0, bytes), s.Src.Slice(0, bytes), count, (s.Dst.Bytes - bytes) / (count - 1), (s.Src.Bytes - bytes) / (count - 1)}
	if s.Tag < 0 {
		p.src, p.srcStride = s.Src.Slice(s.Src.Bytes-bytes, bytes), -p.srcStride
	}
	return p
}

// extend adds a copy, if it continues the pattern.
func (p *pieces) extend(dst, src Ref) bool {
	if p.count == 1 {
		p.dstStride, p.srcStride = dst.Offset-p.dst.Offset, src.Offset-p.src.Offset
	}
	if nextDst, nextSrc := p.piece(p.count); p.count == 0 || dst != nextDst || src != nextSrc {
		return false
	}
	p.count++
	return true
}

// CopyAll is [Builder.Copy] for many pairs of a destination and a source, of which no
// destination overlaps another range. Pairs that adjoin become one copy, and
// copies that are evenly spaced one [CopyPieces] step, so that a schedule need not
// grow with the blocks that it rearranges.
func (b *Builder) CopyAll(copies iter.Seq2[Ref, Ref]) {
	var run pieces
	for dst, src := range joinAdjacent(copies) {
		if !run.extend(dst, src) {
			b.addPieces(&run)
			run = pieces{dst: dst, src: src, count: 1}
		}
	}
	b.addPieces(&run)
}

func joinAdjacent(copies iter.Seq2[Ref, Ref]) iter.Seq2[Ref, Ref] {
	return func(yield func(dst, src Ref) bool) {
		var dst, src Ref
		for nextDst, nextSrc := range copies {
			switch bytes := nextDst.Bytes; {
			case !fits(nextDst, nextSrc):
				panic(fmt.Sprintf("schedule: copy to %+v from %+v: sizes differ or ranges overlap", nextDst, nextSrc))
			case nextDst == nextSrc || bytes == 0:
			case nextDst == dst.Slice(dst.Bytes, bytes) && nextSrc == src.Slice(src.Bytes, bytes):
				dst.Bytes, src.Bytes = dst.Bytes+bytes, src.Bytes+bytes
			case dst.Bytes > 0 && !yield(dst, src):
				return
			default:
				dst, src = nextDst, nextSrc
			}
		}
		if dst.Bytes > 0 {
			yield(dst, src)
		}
	}
}

// leastPieces is the fewest that are worth a step of their own kind.
const leastPieces = 3

func (b *Builder) addPieces(p *pieces) {
	if p.count >= leastPieces {
		b.add(p.step())
		return
	}
	for i := range p.count {
		b.Copy(p.piece(i))
	}
}

func (r *run) copyPieces(step *Step) {
	p := step.pieces()
	to, from := r.memory(&step.Dst), r.memory(&step.Src)
	if to == nil || from == nil {
		for i := range p.count {
			dst, src := p.piece(i)
			datatype.Copy(r.span(&dst), r.span(&src))
		}
		return
	}
	for i, srcOffset := 0, p.src.Offset-step.Src.Offset; i < p.count; i++ {
		copy(to[i*p.dstStride:], from[srcOffset+i*p.srcStride:][:p.src.Bytes])
	}
}
