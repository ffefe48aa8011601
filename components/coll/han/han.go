// Package han is the hierarchical coll component. It serves a communicator that spans
// nodes, so that ranks of a node meet there, and only what must cross the network does.
//
// A short call is a sequence of children on two sub-communicators: the ranks of this node,
// and the nodes' leaders. Whichever components win those serve the levels. A long call is
// one schedule of package pipeline, since only an algorithm that sees all the segments can
// keep every link busy. What neither would improve is handed down.
//
// The design follows Luo et al., "HAN: a Hierarchical AutotuNed Collective Communication
// Framework", CLUSTER 2020.
package han

import (
	"sync"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

func init() {
	coll.Register("han", func() coll.Component { return new(component) })
}

const oneNode = "the ranks are on one node"

type component struct {
	settings
	env           *framework.Env
	schedules     *algorithm.Server
	idleSequences sync.Pool
}

func (c *component) Open(env *framework.Env) error {
	c.env, c.schedules = env, algorithm.NewServer(env)
	return nil
}

func (c *component) InitQuery() (declined string) {
	if c.env.LocalSize() == c.env.Size() {
		return oneNode
	}
	return ""
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	if comm.IsInter() {
		return &coll.Module{Declined: "it serves only intracommunicators"}, nil
	}
	m := &module{component: c, comm: comm}
	spans, shares := false, false
	seen := map[int]bool{}
	for rank := 0; rank < comm.Size() && (!spans || !shares); rank++ {
		seen[m.nodeOf(rank)] = true
		spans, shares = len(seen) > 1, len(seen) <= rank
	}
	switch {
	case !spans:
		return &coll.Module{Declined: oneNode}, nil
	case !shares:
		return &coll.Module{Declined: "each rank has a node of its own"}, nil
	}
	return &coll.Module{Priority: c.priority.In(comm.Params()), Fill: m.fill, Levels: m.listLevels}, nil
}
