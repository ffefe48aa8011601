package han

import (
	"github.com/mica-mpi/mica/components/coll/han/internal/placement"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// recorder is told one rank's steps, each of which follows the last.
type recorder = interface {
	Schedule(*schedule.Schedule)
	Child(members []int, child coll.Child)
}

// Describe gives the cost model in bench/ the steps of a call that does not run. It
// returns the method, and a function that records those of rank shape.Rank, or nil if the
// call is handed down. Gatherv and Scatterv find their steps as they run, so it lacks them.
func (c *component) Describe(comm *coll.Comm, nodeOf func(rank int) int, a *coll.Args) (string, func(algorithm.Shape, recorder)) {
	where := placement.New(comm.Size(), nodeOf)
	m := &module{component: c, comm: comm, placement: func() *placement.Placement { return where }}
	switch m.choose(a) {
	case handedDown:
		return string(handedDown), nil
	case pipelined:
		choice := m.choosePipeline(a, algorithm.Shape{})
		return string(pipelined), func(shape algorithm.Shape, to recorder) { to.Schedule(choice.Algorithm.Build(shape, choice.Tuning)) }
	}
	s, leaders := &sequence{component: c, args: a}, where.Leaders()
	return string(byLevels), func(shape algorithm.Shape, to recorder) {
		node := where.Node[shape.Rank]
		s.levels = &levels{Placement: where, rank: shape.Rank, node: node, members: where.Members[node], within: new(coll.Subcomm), across: new(coll.Subcomm)}
		operations[a.Operation].byLevels(s)
		for _, step := range s.steps {
			switch step.child.On {
			case s.within:
				to.Child(s.members, step.child)
			case s.across:
				to.Child(leaders, step.child)
			default:
				to.Schedule(s.asSchedule(step))
			}
		}
		s.steps = s.steps[:0]
		s.reset()
	}
}

// asSchedule gives transfers as they are, and local work as a copy of what it rearranges.
func (s *sequence) asSchedule(step step) *schedule.Schedule {
	var b schedule.Builder
	if bytes := max(len(s.packed), len(s.spare)); step.local != nil {
		b.Copy(b.Scratch(bytes), b.Scratch(bytes))
	}
	for _, t := range step.transfers {
		if t.send {
			b.Send(t.peer, b.Scratch(t.data.Len()))
		} else {
			b.Receive(t.peer, b.Scratch(t.data.Len()))
		}
	}
	return b.Finish()
}
