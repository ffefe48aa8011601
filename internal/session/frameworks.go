package session

import (
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/mca"
)

// Names by which the code that makes a framework's choices finds it.
const (
	bootFramework = "boot"
	btlFramework  = "btl"
	collFramework = "coll"
)

// frameworks lists Mica's frameworks, in the order in which they start. The API
// versions are those of the Open MPI 5 interfaces that the contracts stand for,
// where there are any.
func frameworks() []Descriptor {
	return []Descriptor{{
		Descriptor: mca.Descriptor{Name: bootFramework, Noun: "start-up method", ChosenFor: "process", APIVersion: "1.0.0"},
		BeforeJob:  true,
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
			return mca.Explanation{Route: s.Transport(s.Job.Size - 1)}, nil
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
	}}
}

func explainCollectives(s *Session, bytes int) (mca.Explanation, error) {
	e := mca.Explain(s.World.Verdicts)
	for _, form := range dispatch.Forms {
		for op := range coll.Operations() {
			e.Slots = append(e.Slots, mca.Slot{
				Name: op.Slot(form), Component: s.World.Provider(op, form),
				Algorithm: s.World.Algorithm(op, form, bytes), FilledBy: s.World.FilledBy(op, form),
			})
		}
	}
	return e, nil
}
