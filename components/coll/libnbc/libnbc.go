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
	values := comm.Params()
	module := &coll.Module{Priority: c.priority.In(values)}
	var release func()
	module.Enable = func(coll.Table) (coll.Slots, error) {
		c.warnOfIdleSettings(comm, values)
		var slot coll.Slot
		slot, release = c.server.Serve(comm, func(a *coll.Args, shape algorithm.Shape) algorithm.Choice {
			return c.choose(comm, a, shape)
		})
		slots := make(coll.Slots, len(defaults))
		for op := range coll.Operations() {
			if op.WorksOnInter() || !comm.IsInter() {
				_, slot.Forced = c.forced(op, values)
				slot.Forced = slot.Forced || op == coll.Bcast && !c.skipBytes.In(values)
				slots[op] = slot
			}
		}
		return slots, nil
	}
	module.Disable = func() { release() }
	return module, nil
}
