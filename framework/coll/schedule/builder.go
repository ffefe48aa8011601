package schedule

import (
	"fmt"
	"slices"
)

// scratchAlignment keeps scratch ranges on cache lines of their own, and
// aligned for any element.
const scratchAlignment = 64

// Builder makes a [Schedule]. Add steps as if each ran to completion before
// the next: the builder orders those that touch the same bytes, unless both
// only read them, and leaves the rest free to overlap.
//
// The zero Builder is ready to use. Its methods panic on a step that breaks
// the terms of its [Kind], since that is a fault of the algorithm.
type Builder struct {
	steps        []Step
	edges        []edge
	messages     map[channel][]StepID
	inFlight     [Receive + 1]int // limit for each peer, by kind; 0 is none
	scratchBytes int
}

// channel is the sends to, or the receives from, one peer.
type channel struct {
	kind Kind
	peer int
}

// Scratch reserves bytes of scratch memory, aligned to 64 bytes.
func (b *Builder) Scratch(bytes int) Ref {
	offset := (b.scratchBytes + scratchAlignment - 1) &^ (scratchAlignment - 1)
	b.scratchBytes = offset + bytes
	return Ref{Area: Scratch, Offset: offset, Bytes: bytes}
}

// Send adds a step that sends src to peer, even if src is empty.
func (b *Builder) Send(peer int, src Ref) StepID {
	return b.addMessage(Step{Kind: Send, Peer: peer, Src: src})
}

// Receive adds a step that receives dst from peer, even if dst is empty.
func (b *Builder) Receive(peer int, dst Ref) StepID {
	return b.addMessage(Step{Kind: Receive, Peer: peer, Dst: dst})
}

// Copy adds a step that copies src to dst, unless that would change nothing.
func (b *Builder) Copy(dst, src Ref) {
	if !fits(dst, src) {
		panic(fmt.Sprintf("schedule: copy to %+v from %+v: sizes differ or ranges overlap", dst, src))
	}
	if dst != src && dst.Bytes > 0 {
		b.add(Step{Kind: Copy, Dst: dst, Src: src})
	}
}

// Reduce adds a step that sets dst to left op right, unless they are empty.
func (b *Builder) Reduce(dst, left, right Ref) {
	if !fits(dst, left) || !fits(dst, right) {
		panic(fmt.Sprintf("schedule: reduce to %+v from %+v and %+v: sizes differ or ranges overlap in part",
			dst, left, right))
	}
	if dst.Bytes > 0 {
		b.add(Step{Kind: Reduce, Dst: dst, Src: left, Right: right})
	}
}

// copyStep is [Builder.Copy] for a step to be passed to [Builder.After]. Where
// Copy would add nothing, it adds a step that does nothing.
func (b *Builder) copyStep(dst, src Ref) StepID {
	id := StepID(len(b.steps))
	b.Copy(dst, src)
	return b.ensure(id)
}

// reduceStep is to [Builder.Reduce] what copyStep is to Copy.
func (b *Builder) reduceStep(dst, left, right Ref) StepID {
	id := StepID(len(b.steps))
	b.Reduce(dst, left, right)
	return b.ensure(id)
}

// ensure adds an empty step as id, unless that step exists.
func (b *Builder) ensure(id StepID) StepID {
	if int(id) == len(b.steps) {
		b.Join()
	}
	return id
}

// After makes step wait for steps that were added before it.
func (b *Builder) After(step StepID, prerequisites ...StepID) {
	for _, prerequisite := range prerequisites {
		if prerequisite >= step {
			panic(fmt.Sprintf("schedule: step %d cannot wait for step %d, which is not earlier", step, prerequisite))
		}
		b.edges = append(b.edges, newEdge(prerequisite, step))
	}
}

// Join returns a step that completes once all the given ones have. Through it,
// m steps wait for n at a cost of m+n, not m×n.
func (b *Builder) Join(steps ...StepID) StepID {
	if len(steps) == 1 {
		return steps[0]
	}
	nothing := Ref{Area: Scratch}
	join := b.add(Step{Kind: Copy, Dst: nothing, Src: nothing})
	b.After(join, steps...)
	return join
}

// LimitInFlight bounds, for the messages added from here on, how many sends to
// any one peer and how many receives from it are in flight. 0 is no limit.
func (b *Builder) LimitInFlight(sends, receives int) {
	b.inFlight[Send], b.inFlight[Receive] = sends, receives
}

// Finish returns the schedule and leaves the builder empty.
func (b *Builder) Finish() *Schedule {
	if spare := cap(b.steps) - len(b.steps); spare > 64 && spare > len(b.steps)/8 {
		b.steps = slices.Clone(b.steps) // a cache may keep them for long
	}
	s := &Schedule{steps: b.steps, scratchBytes: b.scratchBytes}
	s.link(appendHazards(b.edges, b.steps))
	*b = Builder{}
	return s
}

func (b *Builder) add(step Step) StepID {
	if step.Dst.Area == Input && step.Dst.Bytes > 0 {
		panic(fmt.Sprintf("schedule: write to the input at %+v", step.Dst))
	}
	if len(b.steps) == cap(b.steps) {
		// Steps are large, and append alone would copy them many times over.
		b.steps = slices.Grow(b.steps, max(4, len(b.steps)))
	}
	b.steps = append(b.steps, step)
	return StepID(len(b.steps) - 1)
}

func (b *Builder) addMessage(step Step) StepID {
	if b.messages == nil {
		b.messages = make(map[channel][]StepID)
	}
	key := channel{step.Kind, step.Peer}
	earlier := b.messages[key]
	step.Tag = len(earlier)
	id := b.add(step)
	if limit := b.inFlight[step.Kind]; limit > 0 && len(earlier) >= limit {
		b.After(id, earlier[len(earlier)-limit])
	}
	b.messages[key] = append(earlier, id)
	return id
}

// fits reports whether one step may write dst while it reads src.
func fits(dst, src Ref) bool {
	return dst == src || dst.Bytes == src.Bytes && !dst.Overlaps(src)
}
