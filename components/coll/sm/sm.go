// Package sm runs the hottest blocking collectives straight in shared memory,
// with no messages, when a btl of shared memory joins all the communicator's ranks.
//
// Each rank has a board on which it alone posts, and which any rank may read. A
// call is a series of parts, in each of which a rank posts at most once. Costs are
// for p ranks and n bytes, and count the bytes that one rank copies or reduces.
package sm

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/params"
)

func init() {
	coll.Register("sm", func() coll.Component { return new(component) })
}

type component struct {
	priority *params.Param[int]
	env      *framework.Env
	warned   atomic.Bool // of a shortage of mappings or descriptors
}

func (s *component) RegisterParams(r *params.Registrar) {
	s.priority = r.Int(params.Spec{
		Name: "priority", Level: 9,
		Help: "Priority of the shared-memory collectives; negative turns them off.",
	}, 40, math.MinInt, math.MaxInt)
}

func (s *component) Open(env *framework.Env) error {
	s.env = env
	return nil
}

func (s *component) Query(c *coll.Comm) (*coll.Module, error) {
	if why := s.whyDeclined(c); why != "" {
		return &coll.Module{Declined: why}, nil
	}
	t := &team{comm: c, rank: c.Rank(), size: c.Size(), warned: &s.warned, lasting: c.Name() == "world"}
	return &coll.Module{Priority: s.priority.In(c.Params()), Fill: t.fill, Disable: t.unmap}, nil
}

func (s *component) whyDeclined(c *coll.Comm) string {
	switch {
	case c.IsInter():
		return "it does not serve intercommunicators"
	case c.Size() == 1:
		return "there is only one rank"
	}
	for rank := range c.Size() {
		if !s.env.SameNode(c.WorldRank(rank)) {
			return "the ranks are on several nodes"
		}
	}
	// One rank's decline holds for all, so each need ask about only one peer.
	if next := (c.Rank() + 1) % c.Size(); !c.TransportTraits(next).SharedMemory {
		return fmt.Sprintf("the ranks are joined by btl %s, which shares no segments", c.Transport(next))
	}
	return ""
}
