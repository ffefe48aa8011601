package schedule

import (
	"fmt"
	"slices"
)

// Embedding places a schedule that was built for a subgroup in a larger one.
type Embedding struct {
	// Peers has, for each peer of the embedded schedule, that of the larger one.
	Peers []int
	// Input and Output are where the embedded schedule's regular sides lie, and
	// InputBlocks and OutputBlocks its irregular ones. An input may lie in any
	// area, but may not overlap an output: build the schedule InPlace instead.
	Input, Output             Ref
	InputBlocks, OutputBlocks []Ref
	// After lists steps for which all of the embedded ones wait. It is rarely
	// needed, since steps that touch the same bytes are ordered anyway.
	After []StepID
}

// Embed adds all the steps of s, with scratch of their own, and returns a step
// that completes when they have. Any two ranks must embed the schedules in which
// they meet, and add their other messages to each other, in the same order.
func (b *Builder) Embed(s *Schedule, e Embedding) StepID {
	e.checkApart()
	scratch := b.Scratch(s.scratchBytes)
	var start []StepID
	if len(e.After) > 0 {
		start = []StepID{b.Join(e.After...)}
	}

	first, last := StepID(len(b.steps)), slices.Clone(start)
	for _, step := range s.steps {
		dst, src := e.place(step.Dst, scratch), e.place(step.Src, scratch)
		var id StepID
		switch step.Kind {
		case Send:
			id = b.Send(e.peer(step.Peer), src)
		case Receive:
			id = b.Receive(e.peer(step.Peer), dst)
		case Copy:
			id = b.copyStep(dst, src)
		case CopyPieces:
			id = b.add(Step{Kind: CopyPieces, Dst: dst, Src: src, Peer: step.Peer, Tag: step.Tag})
		case Reduce:
			id = b.reduceStep(dst, src, e.place(step.Right, scratch))
		}
		if step.Prerequisites == 0 {
			b.After(id, start...)
		}
		if step.firstSuccessor == step.endSuccessor {
			last = append(last, id)
		}
	}
	for id := range StepID(len(s.steps)) {
		for _, next := range s.successorsOf(id) {
			b.After(first+next, first+id)
		}
	}
	return b.Join(last...)
}

func (e *Embedding) checkApart() {
	// Comparing every pair of blocks would be quadratic, so blocks are checked
	// against the regular sides alone.
	for _, in := range append([]Ref{e.Input}, e.InputBlocks...) {
		mustNotOverlap(in, e.Output)
	}
	for _, out := range e.OutputBlocks {
		mustNotOverlap(e.Input, out)
	}
}

func mustNotOverlap(input, output Ref) {
	if input.Overlaps(output) {
		panic(fmt.Sprintf("schedule: an embedded input at %+v overlaps the output at %+v", input, output))
	}
}

func (e *Embedding) peer(peer int) int {
	if peer >= len(e.Peers) {
		panic(fmt.Sprintf("schedule: the embedded schedule names peer %d, but only %d are placed", peer, len(e.Peers)))
	}
	return e.Peers[peer]
}

// place translates a range of the embedded schedule.
func (e *Embedding) place(r, scratch Ref) Ref {
	if r.Bytes == 0 {
		return Ref{Area: Scratch}
	}
	side, blocks := scratch, []Ref(nil)
	switch r.Area {
	case Input:
		side, blocks = e.Input, e.InputBlocks
	case Output:
		side, blocks = e.Output, e.OutputBlocks
	}
	offset := r.Block*r.Bytes + r.Offset // as in run.locate
	if r.Block < len(blocks) {
		side, offset = blocks[r.Block], r.Offset
	}
	if offset+r.Bytes > side.Bytes {
		panic(fmt.Sprintf("schedule: the embedded schedule's %+v does not fit in %+v", r, side))
	}
	return side.Slice(offset, r.Bytes)
}
