// Package pipeline has han's algorithms for long messages. Each cuts the data into
// segments, and is one schedule over both levels, so that a segment crosses the network
// while others are combined or copied within the nodes. No byte enters a node twice.
//
// Costs are for N nodes of L ranks and n bytes in all. They count what the busiest node's
// link carries in its busier direction, and the rounds on the network that a segment takes.
package pipeline

import (
	"iter"

	"github.com/mica-mpi/mica/components/coll/han/internal/placement"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// Tuning is what shapes a pipeline besides the call. It is the same on every rank.
type Tuning struct {
	// SegmentBytes is rounded down to whole elements, and raised where it would make
	// more than 4,096 segments.
	SegmentBytes int
	// Senders is how many ranks of each node take turns to use the network for it.
	Senders int
}

// Algorithm is the steps of one operation.
type Algorithm func(*plan)

// Build adds the steps of rank shape.Rank to b.
func (a Algorithm) Build(b *schedule.Builder, shape schedule.Shape, where *placement.Placement, tuning Tuning) {
	b.LimitInFlight(messagesInFlight, messagesInFlight)
	a(&plan{Builder: b, Shape: shape, Placement: where, Tuning: tuning, node: where.Node[shape.Rank], local: where.Local(shape.Rank)})
}

const (
	maxSegments = 4096
	// segmentsInFlight is how many segments have scratch at once.
	segmentsInFlight = 8
	// messagesInFlight, for each peer, bounds a rank whose steps need no scratch.
	messagesInFlight = 16
)

type ref = schedule.Ref

// plan is one rank's schedule in the making.
type plan struct {
	*schedule.Builder
	schedule.Shape
	*placement.Placement
	Tuning
	node, local int // this rank's

	segment int // the one whose steps are being added
	scratch [segmentsInFlight][]ref
	taken   int // of the segment's scratch ranges

	sentUp []schedule.StepID // a reduction's sends to another node
}

func input(bytes int) ref  { return ref{Area: schedule.Input, Bytes: bytes} }
func output(bytes int) ref { return ref{Area: schedule.Output, Bytes: bytes} }

// operand returns this rank's contribution to a reduction.
func (p *plan) operand(bytes int) ref {
	if p.InPlace {
		return output(bytes)
	}
	return input(bytes)
}

// segments makes each segment of the given bytes the current one in turn, and yields
// the cut that finds it in a range.
func (p *plan) segments(bytes int) iter.Seq[cut] {
	unit := max(1, p.ElementBytes)
	each := max(1, min(p.SegmentBytes, bytes)/unit)
	count := min((bytes/unit+each-1)/each, maxSegments)
	return func(yield func(cut) bool) {
		for p.segment = 0; p.segment < count; p.segment++ {
			if p.taken = 0; !yield(cut{p.segment, count, unit}) {
				return
			}
		}
	}
}

// cut is one of several parts that are whole units, and differ by one unit at most.
type cut struct{ part, parts, unit int }

func (c cut) start(bytes int) int { return bytes / c.unit * c.part / c.parts * c.unit }

// of returns that part of whole.
func (c cut) of(whole ref) ref {
	start, next := c.start(whole.Bytes), cut{c.part + 1, c.parts, c.unit}
	return whole.Slice(start, next.start(whole.Bytes)-start)
}

// take returns scratch for the current segment. An earlier segment had it, so the step
// that fills it waits for that segment, and never for this one.
func (p *plan) take(bytes int) ref {
	ranges := &p.scratch[p.segment%segmentsInFlight]
	if p.taken == len(*ranges) {
		*ranges = append(*ranges, ref{})
	}
	r := &(*ranges)[p.taken]
	if p.taken++; r.Area != schedule.Scratch || r.Bytes < bytes {
		*r = p.Scratch(bytes + bytes/8) // the next may be a little longer
	}
	return r.Slice(0, bytes)
}

// sender returns the rank that sends and receives the current segment for a node. Segments
// go by pairs, as the two trees do.
func (p *plan) sender(node int) int {
	members := p.Members[node]
	return members[p.segment/2%min(p.Senders, len(members))]
}
