// Package tuned is the collective component that serves the blocking operations
// of an intracommunicator, neighbor ones aside. For each call it runs the
// algorithm that a parameter forces, or else that a rules file gives, or else its
// own choice by ranks and bytes.
package tuned

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/components/coll/tuned/internal/rules"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/params"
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

	lastSetup atomic.Pointer[setup]
}

func (c *component) Open(env *framework.Env) error {
	c.env, c.log, c.server = env, env.Logger(), algorithm.NewServer(env)
	return nil
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	if comm.IsInter() {
		return &coll.Module{Declined: "it serves only intracommunicators"}, nil
	}
	m := &module{component: c, comm: comm, setup: c.setupOf(comm.Params())}
	priority := c.priority.In(comm.Params())
	if m.file != nil {
		m.placement = m.findPlacement()
	}
	// Every rank is rank 0 of its own self communicator.
	if priority >= 0 && comm.Rank() == 0 && (comm.Size() > 1 || c.env.Size() == 1) {
		m.warnOfIdleSettings()
	}
	return &coll.Module{Priority: priority, Digests: m.digests, Fill: m.fill}, nil
}

// setup is what follows from a snapshot of the parameters alone. It is immutable.
type setup struct {
	values *params.Values
	file   *rules.File
	// digests covers what shapes a choice but is no parameter's value: the rules,
	// and whether an operation has its own fan-out or inherits one.
	digests map[string]uint64
	// changed has the knobs that are not at their defaults, by operation.
	changed [len(menus)][]knob
}

// setupOf remembers its last answer, since most communicators share one snapshot.
func (c *component) setupOf(values *params.Values) *setup {
	if last := c.lastSetup.Load(); last != nil && last.values == values {
		return last
	}
	s := &setup{values: values, file: c.rules.In(values), digests: map[string]uint64{}}
	if s.file != nil {
		s.digests[c.rules.Name()] = s.file.Digest
	}
	for op := range c.operations {
		for _, k := range c.operations[op].knobs {
			if k.inherited != nil && k.inherited.In(values) != k.own.In(values) {
				s.digests[k.own.Name()] = uint64(k.in(values))
			}
			if k.in(values) != k.def {
				s.changed[op] = append(s.changed[op], k)
			}
		}
	}
	c.lastSetup.Store(s)
	return s
}

// module serves one communicator.
type module struct {
	*component
	*setup
	comm      *coll.Comm
	placement rules.Placement // set only if there is a file
	served    coll.Slot       // empty until a slot is wanted
}

func (m *module) fill(op coll.Operation, _ coll.Slot) coll.Slot {
	if int(op) >= len(menus) {
		return coll.Slot{}
	}
	if m.served.Blocking == nil {
		m.served = m.server.Slot(m.comm, m.choose)
	}
	return coll.Slot{Blocking: m.served.Blocking, Algorithm: m.served.Algorithm, Forced: m.steered(op)}
}

// block returns the file's rules for op on this communicator, or nil.
func (m *module) block(op coll.Operation) *rules.Block {
	if m.file == nil {
		return nil
	}
	return m.file.Block(op, m.comm.Size(), m.placement)
}

// steered reports whether the user has a say in how op runs.
func (m *module) steered(op coll.Operation) bool {
	return len(m.changed[op]) > 0 || m.operations[op].forced(m.values) != 0 || len(m.block(op).Algorithms()) > 0
}

func (m *module) findPlacement() (p rules.Placement) {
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
