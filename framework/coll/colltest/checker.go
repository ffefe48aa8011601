package colltest

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// checker is one rank's part in a check. A wrong result is recorded and the
// check goes on, so that the ranks stay in step; a failed call ends it.
type checker struct {
	Suite
	component string
	placement
	// leftBefore is what earlier jobs left, and all ranks read it. left is what this
	// one leaves of the slots that it has met.
	leftBefore, left tally
	world            *mpi.Comm // nil under CheckComm

	served []coll.Operation
	faults []fault
	// warning is the first fault that only KeepsInput would have counted.
	warning error
	// doing is what the rank is busy with, or nil once it has finished. Each step
	// stores a new pointer, which is how the watchdog sees it advance.
	doing atomic.Pointer[fmt.Stringer]
}

type fault struct {
	slot string
	err  error
}

// setupStep is a step other than a trial.
type setupStep string

func (c setupStep) String() string { return string(c) }

func (k *checker) announce(step fmt.Stringer) { k.doing.Store(&step) }

func (k *checker) record(t *trial, err error) {
	slot := t.slot()
	if err != nil && !slices.ContainsFunc(k.faults, func(f fault) bool { return f.slot == slot }) {
		k.faults = append(k.faults, fault{slot, t.describe(err)})
	}
}

func (k *checker) operations() []coll.Operation {
	if len(k.Operations) > 0 {
		return k.Operations
	}
	return slices.Collect(coll.Operations())
}

// checkFamily checks c and the communicators that derive from it.
func (k *checker) checkFamily(c *mpi.Comm) error {
	defer k.doing.Store(nil)
	if c.IsInter() {
		return k.checkInter(c)
	}
	return k.checkSizes(c)
}

// locate notes the node of each id, if they differ.
func (k *checker) locate(s *setting) error {
	if k.world == nil {
		return nil
	}
	nodes, err := s.control.Group().TranslateRanks(ids(0, s.ranks()), k.world.Group())
	for id, worldRank := range nodes {
		nodes[id] = k.nodes[worldRank]
	}
	if err == nil && slices.Min(nodes) != slices.Max(nodes) {
		s.nodes = nodes
	}
	return err
}

// checkSlots checks the slots that the component serves in a setting.
func (k *checker) checkSlots(s *setting) error {
	if err := k.locate(s); err != nil {
		return err
	}
	for _, op := range k.operations() {
		if !s.has(op) {
			continue
		}
		for _, form := range k.Forms {
			if s.comm.Provider(op.Slot(form)) != k.component {
				continue
			}
			if !slices.Contains(k.served, op) {
				k.served = append(k.served, op)
			}
			if err := k.checkSlot(trial{setting: s, op: op, form: form}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *checker) checkSlot(base trial) error {
	if base.op == coll.Barrier {
		return k.checkBarrier(base)
	}
	for _, t := range k.share(&base, slices.Concat(base.byCount(k.SegmentBytes), base.byRoot())) {
		if err := k.perform(t); err != nil {
			return err
		}
	}
	if base.form == coll.Blocking {
		return nil
	}
	return k.perform(base.overlapping()...)
}
