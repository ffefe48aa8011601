package colltest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/mpi"
)

// failure is how one rank fails the calls that the others are in.
type failure struct {
	absent  int // the rank that never joins them
	revokes bool
}

func (f failure) String() string {
	if f.revokes {
		return fmt.Sprintf("when rank %d revokes the communicator", f.absent)
	}
	return fmt.Sprintf("when rank %d dies", f.absent)
}

func (f failure) class() error {
	if f.revokes {
		return mpi.ErrRevoked
	}
	return mpi.ErrProcFailed
}

// RunFailures checks that a component lets go under mpi_ft_enable. All ranks but one enter a
// call of each slot that it serves on an intracommunicator, the neighbor operations aside,
// and that one dies or revokes the communicator. Each call must then give ErrProcFailed or
// ErrRevoked, or else the right result. The options are as for [Suite.Run], which includes
// this check if the component is a [coll.FailureObserver].
func (s Suite) RunFailures(component string, opts ...mpi.Option) error {
	s, err := s.withDefaults()
	if err != nil {
		return err
	}
	jobs := &series{Suite: s, component: component, opts: opts}
	if err = jobs.runFailures(); err == nil {
		err = s.unserved(jobs.checkers)
	}
	return verdict(component, jobs.checkers, err)
}

// observesFailures reports whether the component is a coll.FailureObserver.
func (s *series) observesFailures() bool {
	catalog, _ := session.Load(optionsOf(s.opts)) // the instances are made whatever the parameters
	if c := catalog.Framework("coll").Component(s.component); c != nil {
		_, observes := c.Instance.(coll.FailureObserver)
		return observes
	}
	return false
}

// runFailures runs each failure in a job of its own, on one node and on several.
func (s *series) runFailures() error {
	const mostRanks = 6
	ranks := slices.Max(s.Ranks)
	if chosenNodes(s.opts) == nil {
		ranks = min(ranks, mostRanks)
	}
	if ranks == 1 {
		return nil
	}
	placements := placementsOf(ranks, s.opts)
	for _, p := range placements[:min(len(placements), 2)] {
		opts := append(s.optionsFor(p), mpi.WithParam("mpi_ft_enable", "true"))
		if !connected(ranks, opts) {
			continue
		}
		for _, f := range []failure{{0, false}, {ranks - 1, false}, {1, true}} {
			checkers := s.newCheckers(p, ranks)
			hung, err := runWatched(checkers, s.Timeout, opts, func(k *checker) error { return k.checkFailure(f) })
			if !hung {
				s.checkers = append(s.checkers, checkers...)
			}
			if err != nil {
				return fmt.Errorf("%v: %w", f, err)
			}
		}
	}
	return nil
}

// checkFailure has all ranks but one enter a call of each slot, each on its own communicator.
func (k *checker) checkFailure(f failure) error {
	defer k.doing.Store(nil)
	attempts, err := k.prepareFailure()
	if err != nil {
		return err
	}
	// Unlike a barrier, this cannot be failed by the death that follows.
	_, _ = k.world.Agree(0)
	// No rank goes on to Finalize before all have let go, since that would end their waits.
	defer func() { _, _ = k.world.Agree(0) }()
	if k.world.Rank() == f.absent {
		time.Sleep(20 * time.Millisecond) // most calls are then waiting, but either order must work
		if !f.revokes {
			k.doing.Store(nil)
			k.world.Crash()
		}
		for _, a := range attempts {
			err = errors.Join(err, a.comm.Revoke())
		}
		return err
	}
	outcomes := make([]chan error, len(attempts))
	var calls sync.WaitGroup
	defer calls.Wait()
	for i, a := range attempts {
		outcomes[i] = make(chan error, 1)
		calls.Go(func() { outcomes[i] <- inTurn(a.driver.start, a.driver.wait) })
	}
	for i, a := range attempts {
		k.announce(a.trial)
		k.record(a.trial, a.checkOutcome(<-outcomes[i], f))
	}
	return nil
}

// prepareFailure returns attempts that are ready to start: for each slot, a small one that is
// its communicator's first call, and a larger one that has run before.
func (k *checker) prepareFailure() (attempts []*attempt, err error) {
	for _, op := range k.operations() {
		for _, form := range k.Forms {
			if op.IsNeighbor() || k.world.Provider(op.Slot(form)) != k.component {
				continue
			}
			for _, first := range []bool{true, false} {
				a, err := k.prepareOnDup(op, form, first)
				if err != nil {
					return nil, err
				}
				attempts, k.served = append(attempts, a), append(k.served, op)
			}
		}
	}
	return attempts, nil
}

func (k *checker) prepareOnDup(op coll.Operation, form coll.Form, first bool) (*attempt, error) {
	c, err := k.world.Dup()
	if err != nil {
		return nil, err
	}
	t := &trial{setting: intraSetting(c, "an intracommunicator"), op: op, form: form, count: 1}
	if t.data = t.kinds()[0]; !first {
		t.count = 1 + min(slices.Max(k.SegmentBytes), maxTrialBytes)/t.data.bytes
	}
	a := newAttempt(t)
	k.announce(t)
	if err = a.driver.init(); err == nil && !first {
		a.prepare(1)
		err = inTurn(a.driver.start, a.driver.wait)
	}
	if err != nil {
		return nil, a.describe(err)
	}
	a.prepare(2)
	return a, k.locate(t.setting)
}

// checkOutcome returns what is wrong with the outcome of a call that one rank never joined.
func (a *attempt) checkOutcome(outcome error, f failure) error {
	switch {
	case errors.Is(outcome, f.class()):
		return nil
	case outcome != nil:
		return fmt.Errorf("%v, the call should give %q, but gave: %w", f, f.class().Error(), outcome)
	case a.op == coll.Barrier:
		return fmt.Errorf("%v, the barrier succeeds without it", f)
	}
	if err := a.verify(); err != nil {
		return fmt.Errorf("%v, the call succeeds with a wrong result: %w", f, err)
	}
	return nil
}
