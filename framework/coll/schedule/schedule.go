// Package schedule describes one rank's part in a collective operation as
// data, and runs it.
//
// A [Schedule] is a graph of sends, receives, copies and reductions over
// ranges of packed bytes. It is immutable and holds no pointer to user memory,
// so any number of calls of the same [Shape] may share it. A [Builder] makes
// one from what reads as a sequential program, and a [Runner] runs it. Its steps
// can be read back, so that an algorithm's tests can simulate any number of ranks.
package schedule

import (
	"iter"
	"slices"
)

// Area names the memory that a [Ref] lies in.
type Area uint8

const (
	// Input is the call's send side. No step writes to it.
	Input Area = iota
	// Output is the call's receive side, and the one buffer of a broadcast.
	Output
	// Scratch is memory private to one run. It starts with arbitrary contents.
	Scratch
)

// Ref is a range of packed bytes: it counts neither elements nor gaps.
//
// A regular side is one packed range, Block 0, in which peer i's block starts
// at i times the size of a block. An irregular side (the v and w sides, and a
// neighbor side with one block for each neighbor) is a list of separate
// buffers, of which Block picks one.
type Ref struct {
	Area                 Area
	Block, Offset, Bytes int
}

// Slice returns the part of r that starts offset bytes into it.
func (r Ref) Slice(offset, bytes int) Ref {
	r.Offset += offset
	r.Bytes = bytes
	return r
}

// Overlaps reports whether r and other share a byte.
func (r Ref) Overlaps(other Ref) bool {
	return r.Area == other.Area && r.Block == other.Block &&
		max(r.Offset, other.Offset) < min(r.Offset+r.Bytes, other.Offset+other.Bytes)
}

// Kind says what a [Step] does.
type Kind uint8

const (
	// Send sends Src to Peer. It is complete when Src may be overwritten. An
	// empty Src is sent all the same, and names no buffer.
	Send Kind = iota
	// Receive fills Dst with a message of exactly that size from Peer. An
	// empty Dst still awaits its message, and names no buffer.
	Receive
	// Copy copies Src to Dst, which do not overlap. An empty copy names no
	// buffer: it only joins its prerequisites.
	Copy
	// Reduce sets Dst to Src op Right. Dst is exactly Src, exactly Right or
	// disjoint from both, and holds one or more whole elements.
	Reduce
	// CopyPieces copies evenly spaced pieces of Src to evenly spaced pieces of Dst.
	// Read them with [Step.Pieces]; Peer and Tag have no meaning of their own.
	CopyPieces
)

// StepID is the position of a step in its schedule.
type StepID int32

// Step is one action of a schedule.
type Step struct {
	Kind Kind
	// Prerequisites is the number of steps that complete before this starts.
	Prerequisites int32
	// Peer is a rank of the local group or, on an intercommunicator, the
	// size of the local group plus a rank of the remote one. It may be the
	// rank that runs the schedule.
	Peer int
	// Tag pairs messages, which may start in any order: the k-th send to a
	// peer has tag k, as has that peer's k-th receive from this rank.
	Tag int
	// Dst is what the step writes and Src what it reads. A reduction also
	// reads Right; its Src is the left operand.
	Dst, Src, Right Ref

	// Bounds of the step's successors within Schedule.successors.
	firstSuccessor, endSuccessor int32
}

// Schedule is one rank's part in one collective call. It is complete when all
// its steps are, and may have none.
type Schedule struct {
	steps        []Step
	successors   []StepID
	initial      []StepID // the steps without prerequisites, in starting order
	scratchBytes int
}

// Len returns the number of steps. Their ids count from 0, and a step's
// prerequisites all have lower ids than it has.
func (s *Schedule) Len() int { return len(s.steps) }

// Step returns the step with the given id.
func (s *Schedule) Step(id StepID) Step { return s.steps[id] }

// Successors yields, in ascending order, the steps that wait for the given one.
func (s *Schedule) Successors(id StepID) iter.Seq[StepID] {
	return slices.Values(s.successorsOf(id))
}

// ScratchBytes returns the size of the Scratch area that a run needs.
func (s *Schedule) ScratchBytes() int { return s.scratchBytes }

func (s *Schedule) successorsOf(id StepID) []StepID {
	step := &s.steps[id]
	return s.successors[step.firstSuccessor:step.endSuccessor]
}
