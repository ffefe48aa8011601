package sm

import (
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/coll"
)

// team is one rank's side of a communicator's boards.
type team struct {
	comm       *coll.Comm
	rank, size int
	warned     *atomic.Bool // the component's

	// setUp and wakeUps carry the only messages: those that share the segment, and
	// those that wake a rank that has gone to sleep. They are made for the first attempt.
	setUp, wakeUps *coll.Call
	tried          bool
	lasting        bool // it is the world, which maps at its first call
	*boards             // nil until it is shared, and for good if sharing failed

	*position // nil until the first attempt
	singleCopy
	stage []byte // for results on their way to a buffer that is not contiguous
}

// method is one way to do an operation.
type method struct {
	name string
	run  func(*team, *coll.Args) error
	// handsDown means that run only compares the ranks' calls, so that ranks that
	// disagree on the size do not wait for each other in different components.
	handsDown bool
}

var (
	compareAll      = &method{run: (*team).barrier, handsDown: true}
	compareWithRoot = &method{run: (*team).announce, handsDown: true}
)

func (t *team) fill(op coll.Operation, below coll.Slot) coll.Slot {
	choose := choosers[op]
	if choose == nil || below.Forced {
		return coll.Slot{}
	}
	next, nextAlgorithm := below.Blocking, below.Algorithm
	if next == nil {
		next = coll.Table(nil).Blocking(op) // which says that the slot is unfilled
	}
	return coll.Slot{
		Blocking: func(a *coll.Args) error { return t.serve(a, choose(t, a), next) },
		Algorithm: func(a *coll.Args) string {
			m := choose(t, a)
			if m.handsDown && nextAlgorithm != nil {
				return nextAlgorithm(a)
			}
			return m.name
		},
	}
}

func (t *team) serve(a *coll.Args, m *method, next coll.BlockingFunc) error {
	if a.Sequence() > lastSequence {
		return next(a)
	}
	if !t.tried {
		if !t.lasting && !a.IsChild() {
			if served, err := t.serveEarly(a, m, next); served {
				return err
			}
		}
		if err := t.shareFor(a); err != nil {
			return err
		}
	}
	if t.boards == nil || !t.begin(a) {
		return next(a)
	}
	a.SetAlgorithm(m.name)
	err := m.run(t, a)
	t.end(err)
	if err == nil && m.handsDown {
		return next(a)
	}
	return err
}
