package session

import (
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/mca"
)

// Names by which the code that makes a framework's choices finds it.
const (
	bootFramework = "boot"
	btlFramework  = "btl"
	collFramework = "coll"
	oscFramework  = "osc"
)

// frameworks lists Mica's frameworks, in the order in which they start. The API
// versions are those of the Open MPI 5 interfaces that the contracts stand for,
// where there are any.
func frameworks() []Descriptor {
	return []Descriptor{{
		Descriptor: mca.Descriptor{Name: bootFramework, Noun: "start-up method", ChosenFor: "process", APIVersion: "1.0.0"},
		BeforeJob:  true,
		Explain:    explainBoot,
	}, {
		Descriptor:   mca.Descriptor{Name: btlFramework, Noun: "transport", ChosenFor: "peer", APIVersion: "3.3.0", WrittenFor: otherPML},
		Suffices:     reachesEveryone,
		FillsBuffers: true,
		Open: func(s *Session, c *mca.Component, env *framework.Env) error {
			if transport, ok := c.Instance.(btl.Component); ok {
				return s.router.add(c.Name, transport, env)
			}
			return nil
		},
		Explain: func(s *Session, _ int) (mca.Explanation, error) {
			return mca.Explanation{Route: s.route(s.World.Comm)}, nil
		},
	}, {
		Descriptor: mca.Descriptor{
			Name: collFramework, Noun: "collective component", ChosenFor: "communicator", APIVersion: "2.4.0",
			TakesInfo: true, Agreed: true, Layered: true,
		},
		Ready: func(c *mca.Component) string {
			if querier, ok := c.Instance.(coll.InitQuerier); ok {
				return querier.InitQuery()
			}
			return ""
		},
		Explain: explainCollectives,
	}, {
		Descriptor: mca.Descriptor{
			Name: oscFramework, Noun: "one-sided component", ChosenFor: "window", APIVersion: "3.0.0",
			TakesInfo: true, Agreed: true, Optional: true, Absent: []string{"monitoring", "portals4", "rdma", "ubcl", "ucx"},
		},
		Explain: explainWindows,
	}}
}
