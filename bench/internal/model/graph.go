package model

import (
	"fmt"

	"github.com/mica-mpi/mica/framework/coll/schedule"
)

const maxSteps = 30_000_000

// A Graph is the steps of all ranks in one call, with each send tied to its receive.
type Graph struct {
	// Method is han's name for what it does, or "flat".
	Method string
	// CrossedBytes is the payload of all messages between nodes.
	CrossedBytes int

	call       Call
	ranks      int // that have steps
	steps      []step
	successors []int32

	// These serve only while steps are added.
	rank, rootSteps int
	channels        map[channel]*ends
}

// step is a schedule.Step without its memory. An empty copy only joins others.
type step struct {
	bytes         int
	rank          int32
	partner       int32 // the other end of a message
	prerequisites int32
	// Its successors start here, and end where the next step's start.
	firstSuccessor int32
	kind           schedule.Kind
	crosses        bool
}

// channel carries the messages from one rank to another, in order.
type channel struct {
	from, to int
	crosses  bool
}

type ends [schedule.Receive + 1][]int32

func newGraph(c Call) *Graph {
	g := &Graph{call: c, ranks: c.ranks(), channels: map[channel]*ends{}}
	if c.OneNode {
		g.ranks = c.RanksEach
	}
	return g
}

func (g *Graph) begin(rank int) {
	g.rank = rank
	g.append(step{kind: schedule.Copy})
}

func (g *Graph) append(s step) {
	s.rank, s.firstSuccessor = int32(g.rank), int32(len(g.successors))
	g.steps = append(g.steps, s)
}

// add puts a schedule after the rank's last step, and joins its ends in a new last one.
// Members, unless nil, has the rank of each peer.
func (g *Graph) add(s *schedule.Schedule, members []int) {
	if s.Len() == 0 {
		return
	}
	first := int32(len(g.steps))
	for id := range schedule.StepID(s.Len()) {
		if s.Step(id).Prerequisites == 0 {
			g.successors = append(g.successors, first+int32(id))
		}
	}
	join := step{kind: schedule.Copy}
	for id := range schedule.StepID(s.Len()) {
		g.append(g.convert(s.Step(id), members))
		before := len(g.successors)
		for next := range s.Successors(id) {
			g.successors = append(g.successors, first+int32(next))
		}
		if len(g.successors) == before {
			g.successors = append(g.successors, first+int32(s.Len()))
			join.prerequisites++
		}
	}
	g.append(join)
}

func (g *Graph) convert(from schedule.Step, members []int) step {
	s := step{kind: from.Kind, bytes: max(from.Src.Bytes, from.Dst.Bytes), prerequisites: max(1, from.Prerequisites)}
	switch from.Kind {
	case schedule.CopyPieces:
		s.kind, s.bytes = schedule.Copy, 0
		for dst := range from.Pieces() {
			s.bytes += dst.Bytes
		}
	case schedule.Send, schedule.Receive:
		peer := from.Peer
		if members != nil {
			peer = members[peer]
		}
		s.crosses = g.call.nodeOf(peer) != g.call.nodeOf(g.rank)
		// With one node, the rank in a peer's position there stands in for it.
		key := channel{g.rank, peer % g.ranks, s.crosses}
		if from.Kind == schedule.Receive {
			key.from, key.to = key.to, key.from
		} else if s.crosses {
			g.CrossedBytes += s.bytes * (g.call.ranks() / g.ranks)
		}
		if g.channels[key] == nil {
			g.channels[key] = new(ends)
		}
		g.channels[key][from.Kind] = append(g.channels[key][from.Kind], int32(len(g.steps)))
	}
	return s
}

// match ties the sends of each channel to its receives.
func (g *Graph) match() error {
	for key, e := range g.channels {
		sends, receives := e[schedule.Send], e[schedule.Receive]
		if len(sends) != len(receives) {
			return fmt.Errorf("rank %d sends %d messages to rank %d, which expects %d", key.from, len(sends), key.to, len(receives))
		}
		for i, send := range sends {
			g.steps[send].partner, g.steps[receives[i]].partner = receives[i], send
		}
	}
	g.channels = nil
	return nil
}

func (g *Graph) successorsOf(id int32) []int32 {
	if int(id)+1 == len(g.steps) {
		return nil
	}
	return g.successors[g.steps[id].firstSuccessor:g.steps[id+1].firstSuccessor]
}
