// Package twostep is coll/twostep: an Iallreduce made of an Ireduce and an Ibcast,
// which whatever modules lie beneath it serve.
package twostep

import (
	"github.com/mica-mpi/mica/framework/coll"
)

func init() {
	coll.Register("twostep", func() coll.Component { return component{} })
}

type component struct{}

func (component) Query(c *coll.Comm) (*coll.Module, error) {
	if c.IsInter() {
		return &coll.Module{Declined: "it needs an intracommunicator"}, nil
	}
	enable := func(below coll.Table) (coll.Slots, error) {
		start := func(a *coll.Args) error {
			iallreduce(a, below)
			return nil
		}
		return coll.Slots{coll.Allreduce: {Nonblocking: start}}, nil
	}
	return &coll.Module{Priority: 50, Enable: enable}, nil
}

func iallreduce(a *coll.Args, below coll.Table) {
	a.SetAlgorithm("reduce_bcast")
	reduce := coll.Child{On: below, Operation: coll.Reduce, InPlace: a.InPlace, Send: a.Send, Recv: a.Recv, Kernel: a.Kernel}
	a.StartChild(reduce, func(err error) {
		if err != nil {
			a.Finish(err)
			return
		}
		a.StartChild(coll.Child{On: below, Operation: coll.Bcast, Recv: a.Recv}, a.Finish)
	})
}
