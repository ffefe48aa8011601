// Package adapt is the event-driven coll component. It serves Bcast and Reduce,
// blocking and nonblocking, on intracommunicators, once coll_adapt_priority is
// raised above 0.
//
// The data is cut into segments, which flow through a tree. There are no rounds:
// each link of the tree has its own window of transfers, refilled from their
// completion callbacks. So a late rank holds up only those that need it: in a
// broadcast its subtree, and the parent that sends to it; in a reduction its
// ancestors, which park their other children's segments while inbufs last.
// Operands combine in an order that the tree fixes, whenever they arrive.
//
// # Free lists
//
// Every transfer takes a context, and every segment that a reduction receives
// takes an inbuf. Each communicator has a bounded list of either kind, made at
// first use. A call that finds a list exhausted stalls until something returns.
//
// That cannot deadlock, whatever the bounds, the number of calls outstanding and
// the order in which they are waited for. The oldest call on a communicator may
// exceed each bound by one item for each of its links, which is enough to move
// its first unfinished segment. Ranks start their calls in one order, so the
// oldest call anywhere is the oldest on every rank that still runs it; it
// therefore ends, and the next takes its place. Child calls start in any order,
// so each has the oldest's allowance. Communicators share nothing.
//
// The design follows Luo et al., "ADAPT: An Event-Based Adaptive Collective
// Communication Framework", HPDC 2018.
package adapt

import (
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
)

func init() {
	coll.Register("adapt", func() coll.Component { return new(component) })
}

type component struct {
	settings
	env *framework.Env
}

func (c *component) Open(env *framework.Env) error {
	c.env = env
	return nil
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	priority := c.priority.In(comm.Params())
	switch {
	case priority <= 0:
		return &coll.Module{Declined: "coll_adapt_priority is not above 0"}, nil
	case comm.IsInter():
		return &coll.Module{Declined: "it serves intracommunicators only"}, nil
	}
	m := &module{settings: &c.settings, comm: comm, log: c.env.VerboseLogger(c.verbose.In(comm.Params()))}
	return &coll.Module{Priority: priority, Fill: m.fill}, nil
}
