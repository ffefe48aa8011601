package algorithm_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// vertex is what the static checks need of a step. It is small because 4,096
// ranks have up to 10⁸ of them.
type vertex struct {
	bytes         int
	peer, tag     int32 // peer is a position among all ranks
	waiting       int32 // prerequisites left, or -1 once complete
	round         int32 // the longest chain of messages that leads here
	endSuccessors int32
	kind          schedule.Kind
	started       bool
}

// rankGraph is one rank's schedule.
type rankGraph struct {
	vertices   []vertex
	successors []schedule.StepID
	messages   []schedule.StepID // sorted by compareMessages
}

func compareMessages(a, b *vertex) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.peer, b.peer), cmp.Compare(a.tag, b.tag))
}

// graph is the schedules of all ranks, and their cost.
type graph struct {
	ranks []rankGraph
	cost
}

func newGraph(j *scenario, a *algorithm.Algorithm, tuning algorithm.Tuning) *graph {
	g := &graph{ranks: make([]rankGraph, len(j.ranks))}
	for r := range j.ranks {
		shape, rg := &j.ranks[r].shape, &g.ranks[r]
		s := a.Build(*shape, tuning)
		rg.vertices = make([]vertex, s.Len())
		var bytesByKind [schedule.CopyPieces + 1]int
		for id := range schedule.StepID(s.Len()) {
			step := s.Step(id)
			rg.successors = slices.AppendSeq(rg.successors, s.Successors(id))
			rg.vertices[id] = vertex{
				bytes: max(step.Dst.Bytes, step.Src.Bytes), kind: step.Kind,
				peer: int32(position(&shape.Scalars, r, step.Peer)), tag: int32(step.Tag),
				waiting: step.Prerequisites, endSuccessors: int32(len(rg.successors)),
			}
			bytesByKind[step.Kind] += rg.vertices[id].bytes
			if step.Kind == schedule.Send || step.Kind == schedule.Receive {
				rg.messages = append(rg.messages, id)
			}
		}
		slices.SortFunc(rg.messages, func(a, b schedule.StepID) int {
			return compareMessages(&rg.vertices[a], &rg.vertices[b])
		})
		g.moved = max(g.moved, bytesByKind[schedule.Send], bytesByKind[schedule.Receive])
		g.reduced = max(g.reduced, bytesByKind[schedule.Reduce])
	}
	return g
}

func (g *graph) vertex(at stepAt) *vertex { return &g.ranks[at.rank].vertices[at.id] }

// otherEnd finds the receive of a send, or the send of a receive.
func (g *graph) otherEnd(at stepAt) (stepAt, error) {
	v := g.vertex(at)
	peer := &g.ranks[v.peer]
	wanted := vertex{kind: schedule.Send + schedule.Receive - v.kind, peer: int32(at.rank), tag: v.tag}
	i, found := slices.BinarySearchFunc(peer.messages, &wanted, func(id schedule.StepID, wanted *vertex) int {
		return compareMessages(&peer.vertices[id], wanted)
	})
	if !found || peer.vertices[peer.messages[i]].bytes != v.bytes {
		return at, fmt.Errorf("message %+v of rank %d has no other end of its size", *v, at.rank)
	}
	return stepAt{int(v.peer), peer.messages[i]}, nil
}

// walk visits the steps in an order in which every send is synchronous, and
// counts the rounds. It fails if a message lacks an end or steps form a cycle.
// If not nil, edge is told of each step that a step's completion is needed for.
func (g *graph) walk(edge func(from, to stepAt)) error {
	var ready []stepAt
	for r := range g.ranks {
		for id, v := range g.ranks[r].vertices {
			if v.waiting == 0 {
				ready = append(ready, stepAt{r, schedule.StepID(id)})
			}
		}
	}
	follow := func(from, to stepAt, rounds int32) {
		g.vertex(to).round = max(g.vertex(to).round, g.vertex(from).round+rounds)
		g.rounds = max(g.rounds, int(g.vertex(to).round))
		if edge != nil {
			edge(from, to)
		}
	}
	complete := func(at stepAt) {
		rg, first := &g.ranks[at.rank], int32(0)
		if at.id > 0 {
			first = rg.vertices[at.id-1].endSuccessors
		}
		g.vertex(at).waiting = -1
		for _, id := range rg.successors[first:g.vertex(at).endSuccessors] {
			next := stepAt{at.rank, id}
			follow(at, next, 0)
			if g.vertex(next).waiting--; g.vertex(next).waiting == 0 {
				ready = append(ready, next)
			}
		}
	}
	for len(ready) > 0 {
		at := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		v := g.vertex(at)
		v.started = true
		if v.kind != schedule.Send && v.kind != schedule.Receive {
			complete(at)
			continue
		}
		other, err := g.otherEnd(at)
		if err != nil {
			return err
		}
		if g.vertex(other).started {
			if v.kind == schedule.Receive {
				at, other = other, at
			}
			follow(at, other, 1)
			complete(at)
			complete(other)
		}
	}
	for r := range g.ranks {
		for _, v := range g.ranks[r].vertices {
			if v.waiting == 0 {
				return fmt.Errorf("rank %d is stuck in a cycle at %+v", r, v)
			}
		}
	}
	return nil
}
