package han

import (
	"log/slog"
	"sync"

	"github.com/mica-mpi/mica/components/coll/han/internal/placement"
	"github.com/mica-mpi/mica/framework/coll"
)

// module is han on one communicator. What grows with the ranks is made at first use.
type module struct {
	*component
	comm      *coll.Comm
	pipelines coll.Slot // empty until a slot is wanted

	placement func() *placement.Placement
	levels    func() (*levels, error)
}

// levels is this rank's place in the hierarchy.
type levels struct {
	*placement.Placement
	rank, node int
	members    []int // of this node
	// within is this node's ranks. across is the leaders, and nil on any other rank.
	within, across *coll.Subcomm
}

func (m *module) fill(op coll.Operation, below coll.Slot) (slot coll.Slot) {
	if int(op) >= len(operations) || operations[op].byLevels == nil {
		return slot
	}
	if m.placement == nil {
		m.placement, m.levels = sync.OnceValue(m.findPlacement), sync.OnceValues(m.makeLevels)
		m.pipelines = m.schedules.Slot(m.comm, m.choosePipeline)
	}
	// The components beneath serve the levels too, so han has only the forms that they have.
	s := &server{m, below}
	if below.Blocking != nil && !below.Forced && (below.Nonblocking != nil || !exchangesAtOnce(op)) {
		slot.Blocking, slot.Algorithm = s.run, s.algorithm
	}
	if below.Nonblocking != nil && !below.ForcedNonblocking {
		if slot.Nonblocking = s.start; below.Persistent != nil {
			slot.Persistent = s.prepare
		}
	}
	return slot
}

func (m *module) nodeOf(rank int) int { return m.env.Node(m.comm.WorldRank(rank)) }

func (m *module) log() *slog.Logger { return m.env.VerboseLogger(m.verbose.In(m.comm.Params())) }

func (m *module) findPlacement() *placement.Placement {
	where := placement.New(m.comm.Size(), m.nodeOf)
	if m.comm.Rank() == 0 {
		m.log().Info("placement", "comm", m.comm.Name(), "ranks", m.comm.Size(), "nodes", len(where.Members),
			"most_on_a_node", where.MostMembers, "in_order", where.InOrder)
	}
	return where
}

func (m *module) makeLevels() (l *levels, err error) {
	where, rank := m.placement(), m.comm.Rank()
	l = &levels{Placement: where, rank: rank, node: where.Node[rank], members: where.Members[where.Node[rank]]}
	if l.within, err = m.comm.Subcomm(l.members); err == nil && l.leads() {
		l.across, err = m.comm.Subcomm(where.Leaders())
	}
	return l, err
}

func (l *levels) leads() bool { return l.rank == l.members[0] }
