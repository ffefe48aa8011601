package adapt

import (
	"log/slog"
	"sync"

	"github.com/mica-mpi/mica/framework/coll"
)

// maxIdleRuns bounds what a burst of nonblocking calls leaves behind.
const maxIdleRuns = 64

// module is adapt on one communicator.
type module struct {
	settings *settings
	comm     *coll.Comm
	log      *slog.Logger

	// resources is nil until the first call, and is touched only inside the engine.
	resources *resources

	handedDown sync.Once // logs the first reduce that is handed down

	mu   sync.Mutex
	idle []*run
}

func (m *module) fill(op coll.Operation, below coll.Slot) coll.Slot {
	switch op {
	case coll.Bcast:
		return m.slot(&m.settings.bcast)
	case coll.Reduce:
		return m.reduceSlot(coll.Table{op: below})
	default:
		return coll.Slot{}
	}
}

func (m *module) slot(flow *flowSettings) coll.Slot {
	start := func(a *coll.Args) error {
		r := m.newRun()
		r.args, r.flow = a, flow
		r.shape, r.cut = flow.choose(m.comm.Size(), a)
		a.SetAlgorithm(r.shape.String())
		a.Go(r.enter)
		return nil
	}
	values := m.comm.Params()
	forced := !flow.algorithm.IsDefault(values) && shape(flow.algorithm.In(values)) != tuned
	return coll.Slot{
		Blocking:    coll.Block(start),
		Nonblocking: start,
		Algorithm: func(a *coll.Args) string {
			chosen, _ := flow.choose(m.comm.Size(), a)
			return chosen.String()
		},
		Forced: forced, ForcedNonblocking: forced,
	}
}

// reduceSlot hands down operators that do not commute, since most of the trees
// do not keep rank order.
func (m *module) reduceSlot(below coll.Table) coll.Slot {
	slot := m.slot(&m.settings.reduce)
	slot.Blocking = m.ifCommutative(slot.Blocking, below.Blocking(coll.Reduce))
	slot.Nonblocking = m.ifCommutative(slot.Nonblocking, below.Nonblocking(coll.Reduce))
	own, beneath := slot.Algorithm, below[coll.Reduce].Algorithm
	slot.Algorithm = func(a *coll.Args) string {
		switch {
		case a.Op.Commutative():
			return own(a)
		case beneath != nil:
			return "handed down to " + beneath(a)
		default:
			return "handed down"
		}
	}
	return slot
}

func (m *module) ifCommutative(own, beneath func(*coll.Args) error) func(*coll.Args) error {
	return func(a *coll.Args) error {
		if a.Op.Commutative() {
			return own(a)
		}
		m.handedDown.Do(func() {
			m.log.Info("handing down reduces whose operator does not commute", "comm", m.comm.Name())
		})
		return beneath(a)
	}
}

func (m *module) newRun() *run {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := len(m.idle) - 1; last >= 0 {
		r := m.idle[last]
		m.idle = m.idle[:last]
		return r
	}
	r := &run{module: m}
	r.enter, r.inActive.run, r.inStalled.run = r.begin, r, r
	return r
}

func (m *module) recycle(r *run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.idle) < maxIdleRuns {
		m.idle = append(m.idle, r)
	}
}
