// Package libnbc is the collective component that serves the nonblocking and
// persistent form of every operation, as a schedule that the progress engine
// advances. It fills the blocking slots too, for when no module above it does.
package libnbc

import (
	"log/slog"
	"sync"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

func init() {
	coll.Register("libnbc", func() coll.Component { return new(component) })
}

type component struct {
	settings
	log    *slog.Logger
	server *algorithm.Server
	alone  bool // the job has one rank

	radixWarning, decisionWarning sync.Once
}

func (c *component) Open(env *framework.Env) error {
	c.log, c.server, c.alone = env.Logger(), algorithm.NewServer(env), env.Size() == 1
	return nil
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	priority := c.priority.In(comm.Params())
	if priority >= 0 {
		c.warnOfIdleSettings(comm, comm.Params())
	}
	m := &module{component: c, comm: comm}
	return &coll.Module{Priority: priority, Fill: m.fill}, nil
}

// module serves one communicator.
type module struct {
	*component
	comm   *coll.Comm
	served coll.Slot // empty until a slot is wanted
}

func (m *module) fill(op coll.Operation, _ coll.Slot) coll.Slot {
	if m.comm.IsInter() && !op.WorksOnInter() {
		return coll.Slot{}
	}
	if m.served.Blocking == nil {
		m.served = m.server.Slot(m.comm, m.choose)
	}
	slot, values := m.served, m.comm.Params()
	_, forced := m.forced(op, values)
	slot.Forced = forced || op == coll.Bcast && !m.skipBytes.In(values)
	slot.ForcedNonblocking = slot.Forced
	return slot
}
