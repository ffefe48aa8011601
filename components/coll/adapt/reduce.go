package adapt

import "github.com/mica-mpi/mica/datatype"

// Reduce: each segment passes along a rank's children in turn, gathering their
// operands: ((own op first) op second) op … Then it goes to the parent. An
// operand that arrives before its turn waits in its inbuf.
//
// Needs: a commutative operator.
// Cost:  with s segments of m bytes, in a tree of height h whose ranks have up to
// k children, at most k(h + s - 1)(α + mβ + mγ). A leaf needs no scratch.

// operand returns this rank's input.
func (r *run) operand() datatype.Buffer {
	if r.args.InPlace {
		return r.args.Recv
	}
	return r.args.Send
}

func (r *run) beginReduce() {
	_, r.resources.inbufBytes = r.cut.segment(0)
	if len(r.links) == 0 {
		datatype.Copy(r.args.Recv.Span(), r.operand().Span())
	}
}

func (r *run) advanceReduce(l *link) {
	if l != r.parent {
		for i := l.index; i < len(r.children) && r.combine(&r.children[i]); {
			i++
		}
		if r.err != nil {
			return
		}
		if r.parent != nil {
			r.postReduce(r.parent)
		}
	}
	r.postReduce(l)
}

func (r *run) postReduce(l *link) {
	switch inbufs := &r.resources.inbufs; {
	case len(r.children) == 0:
		l.postFrom(r.operand(), r.segments)
	case l == r.parent:
		for l.open(l.posted + l.partials.count) {
			l.postInbuf(l.partials.pop())
		}
	default:
		for l.open(r.segments) && inbufs.admits(r, l.posted == r.firstUnfinished()) {
			b := inbufs.take()
			_, bytes := r.cut.segment(l.posted)
			b.resize(bytes)
			l.postInbuf(b)
		}
	}
}

// firstUnfinished returns the first segment that this rank is not yet rid of.
func (r *run) firstUnfinished() int {
	if r.parent == nil {
		return r.stored
	}
	return r.parent.retired
}

// combine takes in those of a child's operands whose turn has come, and reports
// whether the next link has gained work.
func (r *run) combine(child *link) (passedOn bool) {
	for child.operands.count > 0 && (child.index == 0 || child.partials.count > 0) {
		if err := r.combineFirst(child); err != nil {
			r.err = err
			r.args.Abandon(err)
			return false
		}
		passedOn = true
	}
	return passedOn
}

// combineFirst leaves its result in the operand's inbuf, which spares a user's
// operator a copy, or, at the end of the line, in the root's receive buffer.
func (r *run) combineFirst(child *link) error {
	inbufs := &r.resources.inbufs
	offset, bytes := r.cut.segment(child.retired - child.operands.count)
	operand := child.operands.pop()

	var left []byte
	if child.index == 0 {
		left = r.ownSegment(offset, bytes)
	} else {
		partial := child.partials.pop()
		defer inbufs.put(partial)
		left = partial.data
	}

	if next := child.index + 1; next < len(r.links) {
		r.links[next].partials.push(operand)
		return r.args.Kernel.Apply(operand.data, left, operand.data)
	}

	defer inbufs.put(operand)
	r.stored++
	if result, ok := r.args.Recv.Span().Slice(offset, bytes).Contiguous(); ok {
		return r.args.Kernel.Apply(result, left, operand.data)
	}
	if err := r.args.Kernel.Apply(operand.data, left, operand.data); err != nil {
		return err
	}
	r.args.Recv.UnpackAt(operand.data, offset)
	return nil
}

// ownSegment returns a part of this rank's input, packed. It lasts until the next call.
func (r *run) ownSegment(offset, bytes int) []byte {
	if memory, ok := r.operand().Span().Slice(offset, bytes).Contiguous(); ok {
		return memory
	}
	staging := &r.resources.staging
	staging.resize(bytes)
	r.operand().PackAt(staging.data, offset)
	return staging.data
}

// dropInbufs returns what a failed call still holds.
func (r *run) dropInbufs() {
	for i := range r.links {
		for _, held := range []*queue[inbuf]{&r.links[i].partials, &r.links[i].operands} {
			for held.count > 0 {
				r.resources.inbufs.put(held.pop())
			}
		}
	}
}
