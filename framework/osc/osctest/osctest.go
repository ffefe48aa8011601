// Package osctest checks an osc component against a sequential model:
//
//	func TestConformance(t *testing.T) { osctest.Check(t, "mine") }
//
// It asks for the component by Info, for allocated windows and for the application's own memory, on
// one node and on several, and passes over what the component declines. It runs seeded random
// programs of puts, gets, atomics, locks and fences, with derived types on both sides, from several
// goroutines of each rank. It also checks that mixed operators are atomic, that readers share a lock and
// cannot starve a writer, and that a death or a revocation ends every wait.
package osctest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// Check runs the zero [Suite] on a component, and fails t if that finds a fault.
func Check(t testing.TB, component string, opts ...mpi.Option) {
	t.Helper()
	if err := (Suite{}).Run(component, opts...); err != nil {
		t.Error(err)
	}
}

// Suite says how much to check.
type Suite struct {
	// Seed chooses the random programs, and Programs is how many run on each kind of window; by default 3.
	Seed     uint64
	Programs int
	// Timeout is how long one job may take before that counts as a hang; by default a minute.
	Timeout time.Duration
}

// placements gives the node of each rank.
var placements = [][]int{{0}, {0, 0, 0, 0}, {0, 1, 0, 1, 2}}

// Run checks a component in jobs of goroutine ranks, and returns the first fault. The options
// must supply it if it is not registered. It is a fault if it serves no window at all.
func (s Suite) Run(component string, opts ...mpi.Option) error {
	var served atomic.Bool
	for _, nodes := range placements {
		for _, allocated := range []bool{true, false} {
			k := &checker{Suite: s, component: component, allocated: allocated}
			for _, check := range []func(*mpi.Comm) error{k.checkLiving, k.checkDeath, k.checkRevocation} {
				err := k.runJob(nodes, opts, func(c *mpi.Comm) error {
					serves, err := k.serves(c)
					if !serves {
						return err
					}
					served.Store(true)
					return check(c)
				})
				if err != nil {
					return fmt.Errorf("osctest: %v on nodes %v: %w", k, nodes, err)
				}
			}
		}
	}
	return unlessServed(served.Load(), component)
}

// CheckComm checks a component within a running job, so its ranks may be processes. It kills none.
// Every rank of c must call it. After an error the caller should end the job. Timeout does not apply.
func (s Suite) CheckComm(c *mpi.Comm, component string) error {
	served := false
	for _, allocated := range []bool{true, false} {
		k := &checker{Suite: s, component: component, allocated: allocated}
		serves, err := k.serves(c)
		if serves {
			served, err = true, k.checkLiving(c)
		}
		if err != nil {
			return fmt.Errorf("osctest: %v: %w", k, err)
		}
	}
	return unlessServed(served, component)
}

func unlessServed(served bool, component string) error {
	if !served {
		return fmt.Errorf("osctest: component %q serves no window: is it linked in and open?", component)
	}
	return nil
}

// checker checks one kind of window.
type checker struct {
	Suite
	component string
	allocated bool
	// step is the check that rank 0 has begun last.
	step atomic.Pointer[string]
}

func (k *checker) String() string {
	if k.allocated {
		return fmt.Sprintf("component %q under AllocWindow", k.component)
	}
	return fmt.Sprintf("component %q under NewWindow", k.component)
}

func (k *checker) runJob(nodes []int, opts []mpi.Option, body func(*mpi.Comm) error) error {
	opts = slices.Concat([]mpi.Option{mpi.WithParam("btl_inproc_across_nodes", "true")}, opts,
		[]mpi.Option{mpi.WithNodes(nodes...), mpi.WithParam("mpi_ft_enable", "true")})
	k.step.Store(new("the first window"))
	ended, timeout := make(chan error, 1), cmp.Or(k.Timeout, time.Minute)
	go func() { ended <- mpi.Run(len(nodes), body, opts...) }()
	select {
	case err := <-ended:
		return err
	case <-time.After(timeout):
		return fmt.Errorf("the job hangs for %v in %s; set mpi_hang_timeout to see what each rank awaits", timeout, *k.step.Load())
	}
}

func (k *checker) newWindow(c *mpi.Comm, n int) (*mpi.Window[int64], error) {
	info := mpi.Info{"osc": k.component}
	if k.allocated {
		return mpi.AllocWindow[int64](c, n, info)
	}
	return mpi.NewWindow(c, make([]int64, n), info)
}

func (k *checker) serves(c *mpi.Comm) (bool, error) {
	w, err := k.newWindow(c, 1)
	if errors.Is(err, mpi.ErrArg) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := w.Free(); err != nil {
		return false, err
	}
	return w.Provider() == k.component, nil
}

// run makes a window with a part of n elements for one check.
func (k *checker) run(c *mpi.Comm, name string, n int, check func(*mpi.Comm, *mpi.Window[int64]) error) error {
	if c.Rank() == 0 {
		k.step.Store(&name)
	}
	w, err := k.newWindow(c, n)
	if err == nil {
		err = check(c, w)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := w.Free(); len(c.Failed()) == 0 && !c.Revoked() {
		return err
	}
	return nil
}

func (k *checker) checkLiving(c *mpi.Comm) error {
	for i := range uint64(cmp.Or(k.Programs, 3)) {
		p := newProgram(k.Seed+i, c.Size())
		if err := k.run(c, fmt.Sprintf("the program of seed %d", k.Seed+i), len(p.model[c.Rank()]), p.run); err != nil {
			return err
		}
	}
	if err := k.run(c, "mixed atomics", longPart, checkAtomics); err != nil {
		return err
	}
	return k.run(c, "readers and a writer", 1, checkFairness)
}
