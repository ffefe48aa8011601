// Package colltest checks a coll component against a sequential oracle:
//
//	func TestConformance(t *testing.T) {
//		colltest.Check(t, "mine", mpi.WithParam("coll_mine_priority", "100"))
//	}
//
// It finds the slots that the component serves with [mpi.Comm.Provider], on
// intracommunicators, intercommunicators, grids and graphs of every size. Each
// slot is called with every root; with no data and with counts around the ranks
// and the segment edges; in place; with ranks that describe the same data by
// different datatypes; with an operator that does not commute; and several
// times at once. Persistent requests restart on fresh data.
//
// The calls are shared among five placements of the ranks: one node, and several by
// block, round-robin, unevenly and in no order. Where the component declines, the
// other placements take over its share.
//
// Results must match the oracle's. Send buffers, the gaps within buffers and the
// guard cells around them must not change; see also [Suite.KeepsInput]. A
// floating-point reduction must give the same bits every time, and from Allreduce
// the same on every rank. No rank may leave a barrier before the last has entered.
//
// A component that is a [coll.FailureObserver] must also pass [Suite.RunFailures].
package colltest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// Check runs the whole [Suite] on a component, and fails t if that finds a fault.
func Check(t testing.TB, component string, opts ...mpi.Option) {
	t.Helper()
	Suite{}.Check(t, component, opts...)
}

// CheckComm runs the whole [Suite] within a running job: see [Suite.CheckComm].
func CheckComm(c *mpi.Comm, component string) error { return Suite{}.CheckComm(c, component) }

// Suite says what to check. The zero Suite checks everything.
type Suite struct {
	// Operations, if not empty, are the only ones checked. The component must
	// serve each of them.
	Operations []coll.Operation
	// Forms, if not empty, are the only ones checked.
	Forms []coll.Form
	// Ranks are the communicator sizes; by default 1 to 9, 16 and 17.
	Ranks []int
	// SegmentBytes are the sizes at which the component cuts its data or changes
	// its method; by default 256 and 65536. To bound the time taken, calls whose
	// ranks together hold over 64 KiB are tried on up to three ranks only.
	SegmentBytes []int
	// Timeout is how long no rank may advance before that counts as a hang; by
	// default 30 seconds.
	Timeout time.Duration
	// KeepsInput makes it a fault if a reduce-scatter in place changes the input that
	// follows its result. The standard allows that, but programs rely on its absence,
	// and no built-in component does it. If KeepsInput is false, Check only logs it.
	KeepsInput bool
}

// Check is [Suite.Run] for a test, which it fails on an error.
func (s Suite) Check(t testing.TB, component string, opts ...mpi.Option) {
	t.Helper()
	warnings, err := s.run(component, opts)
	if warnings != nil {
		t.Logf("colltest: warning: component %q: %v", component, warnings)
	}
	if err != nil {
		t.Error(err)
	}
}

// Run checks a component in jobs of goroutine ranks, one after another. The options
// must make it win its slots, and supply it if it is not registered. With
// [mpi.WithNodes], which needs a node for each rank of the largest size, that is the
// only placement. The error gives the first fault in each slot, or what each rank
// awaited in a hang; with [mpi.WithLogger], the details of a hang go to that logger.
// It is also an error if the component serves no slot in any placement.
func (s Suite) Run(component string, opts ...mpi.Option) error {
	_, err := s.run(component, opts)
	return err
}

func (s Suite) run(component string, opts []mpi.Option) (warnings, err error) {
	if s, err = s.withDefaults(); err != nil {
		return nil, err
	}
	jobs := &series{Suite: s, component: component, opts: opts, left: tally{}}
	if err = jobs.run(); err == nil && jobs.observesFailures() {
		err = jobs.runFailures()
	}
	if i := slices.IndexFunc(jobs.checkers, func(k *checker) bool { return k.warning != nil }); i >= 0 {
		warnings = jobs.checkers[i].warning
	}
	return errors.Join(warnings, jobs.warning), verdict(component, jobs.checkers, err)
}

// CheckComm checks a component on c and, if c is an intracommunicator, on those
// that it derives from c, of each size in Ranks that fits. So it can check ranks
// that are processes. Every rank of c must call it, with no messages pending on c.
//
// It returns the faults that this rank saw; only rank 0 reports that a slot is
// not served. If a call fails, it returns at once, and the caller should end the
// job. Timeout does not apply: use mpirun --timeout to have a hang reported.
func (s Suite) CheckComm(c *mpi.Comm, component string) error {
	s, err := s.withDefaults()
	if err != nil {
		return err
	}
	alone := []*checker{{Suite: s, component: component, placement: placement{oneIn: 1}, left: tally{}}}
	if err = alone[0].checkFamily(c); err == nil && c.Rank() == 0 {
		err = s.unserved(alone)
	}
	return verdict(component, alone, err)
}

func (s Suite) withDefaults() (Suite, error) {
	if len(s.Forms) == 0 {
		s.Forms = []coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent}
	}
	if len(s.Ranks) == 0 {
		s.Ranks = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17}
	}
	if len(s.SegmentBytes) == 0 {
		s.SegmentBytes = []int{256, 64 << 10}
	}
	s.Timeout = cmp.Or(s.Timeout, 30*time.Second)
	switch {
	case slices.Min(s.Ranks) < 1:
		return s, fmt.Errorf("colltest: Ranks %v must all be at least 1", s.Ranks)
	case slices.Min(s.SegmentBytes) < 1:
		return s, fmt.Errorf("colltest: SegmentBytes %v must all be at least 1", s.SegmentBytes)
	case s.Timeout < 0:
		return s, fmt.Errorf("colltest: Timeout %v is negative", s.Timeout)
	case slices.Max(s.Forms) > coll.Persistent:
		return s, fmt.Errorf("colltest: Forms %v must be Blocking, Nonblocking or Persistent", s.Forms)
	}
	return s, nil
}

// verdict joins the first fault in each slot with the error that ended the job.
func verdict(component string, checkers []*checker, ended error) error {
	var slots []string
	var all []error
	for _, k := range checkers {
		for _, f := range k.faults {
			if !slices.Contains(slots, f.slot) {
				slots, all = append(slots, f.slot), append(all, f.err)
			}
		}
	}
	if err := errors.Join(append(all, ended)...); err != nil {
		return fmt.Errorf("colltest: component %q:\n%w", component, err)
	}
	return nil
}
