// Package tuned is the collective component that serves the blocking operations
// of an intracommunicator, neighbor ones aside. For each call it runs the
// algorithm that a parameter forces, or else that a rules file gives, or else its
// own choice by ranks and bytes.
package tuned

import (
	"log/slog"
	"sync"

	"github.com/mica-mpi/mica/components/coll/tuned/internal/rules"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

func init() {
	coll.Register("tuned", func() coll.Component { return new(component) })
}

type component struct {
	settings
	env    *framework.Env
	log    *slog.Logger
	server *algorithm.Server
	warned sync.Map // a set of subjects
}

func (c *component) Open(env *framework.Env) error {
	c.env, c.log, c.server = env, env.Logger(), algorithm.NewServer(env)
	return nil
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	if comm.IsInter() {
		return &coll.Module{Declined: "it serves only intracommunicators"}, nil
	}
	m := &module{component: c, comm: comm, file: c.rules.In(comm.Params())}
	return &coll.Module{Priority: c.priority.In(comm.Params()), Digests: m.digests(), Enable: m.enable, Disable: m.disable}, nil
}

// module serves one communicator.
type module struct {
	*component
	comm    *coll.Comm
	file    *rules.File
	blocks  [len(menus)]*rules.Block // the file's rules for this communicator
	release func()
}

// digests covers what shapes a choice but is no parameter's value: the rules,
// and whether an operation has its own fan-out or inherits one.
func (m *module) digests() map[string]uint64 {
	values := m.comm.Params()
	digests := map[string]uint64{}
	if m.file != nil {
		digests[m.rules.Name()] = m.file.Digest
	}
	for op := range m.operations {
		for _, k := range m.operations[op].knobs {
			if k.inherited != nil && k.inherited.In(values) != k.own.In(values) {
				digests[k.own.Name()] = uint64(k.in(values))
			}
		}
	}
	return digests
}

func (m *module) enable(coll.Table) (coll.Slots, error) {
	if m.file != nil {
		placement := m.placement()
		for op := range m.blocks {
			m.blocks[op] = m.file.Block(coll.Operation(op), m.comm.Size(), placement)
		}
	}
	// Every rank is rank 0 of its own self communicator.
	if m.comm.Rank() == 0 && (m.comm.Size() > 1 || m.env.Size() == 1) {
		m.warnOfIdleSettings()
	}
	var served coll.Slot
	served, m.release = m.server.Serve(m.comm, m.choose)
	slots := make(coll.Slots, len(menus))
	for op := range coll.Operation(len(menus)) {
		slots[op] = coll.Slot{Blocking: served.Blocking, Algorithm: served.Algorithm, Forced: m.steered(op)}
	}
	return slots, nil
}

func (m *module) disable() { m.release() }

// steered reports whether the user has a say in how op runs.
func (m *module) steered(op coll.Operation) bool {
	values, o := m.comm.Params(), &m.operations[op]
	for _, k := range o.knobs {
		if k.in(values) != k.def {
			return true
		}
	}
	return o.forced(values) != 0 || len(m.blocks[op].Algorithms()) > 0
}

func (m *module) placement() (p rules.Placement) {
	nodes := make(map[int]bool)
	for peer := range m.comm.Size() {
		nodes[m.env.Node(m.comm.WorldRank(peer))] = true
	}
	if len(nodes) == 1 {
		p |= rules.SingleNode
	}
	if len(nodes) == m.comm.Size() {
		p |= rules.OnePerNode
	}
	return p
}
