package adapt_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// holdBack runs call on 8 ranks. The late one starts only when all those that
// are not delayed have finished, so the job hangs if any of them needs it.
func holdBack(t *testing.T, settings string, late int, delayed []int, call func(*mpi.Comm) error) {
	t.Helper()
	const ranks = 8
	var others sync.WaitGroup
	others.Add(ranks - 1 - len(delayed))
	runRanks(t, ranks, settings, func(c *mpi.Comm) error {
		if c.Rank() == late {
			others.Wait()
		} else if !slices.Contains(delayed, c.Rank()) {
			defer others.Done()
		}
		return call(c)
	})
}

func TestALateChildDelaysOnlyItsSubtreeInABcast(t *testing.T) {
	for _, tc := range []struct {
		tree    string
		late    int
		delayed []int // its parent and its descendants
	}{
		{"binomial", 4, []int{0, 5, 6, 7}},
		{"binomial", 6, []int{4, 7}},
		{"in_order_binomial", 2, []int{0, 3}},
		{"binary", 1, []int{0, 3, 5, 7}},
		{"pipeline", 5, []int{4, 6, 7}},
		{"chain", 1, []int{0, 2}},
		{"linear", 1, []int{0}},
	} {
		for _, lists := range []string{"", starved} {
			holdBack(t, lists+" bcast_segment_size=64 bcast_algorithm="+tc.tree, tc.late, tc.delayed, func(c *mpi.Comm) error {
				s := make([]int32, 1000)
				if c.Rank() == 0 {
					s = ramp(1000, 0, 1)
				}
				return cmp.Or(c.Bcast(mpi.Slice(s), 0), same(s, ramp(1000, 0, 1)))
			})
		}
	}
}

func TestALateChildDelaysOnlyItsAncestorsInAReduceAndChangesNoBit(t *testing.T) {
	const n = 1000
	var results [][]float32
	// The binomial tree is 0(1, 2(3), 4(5, 6(7))). A late rank's children cannot deliver, either.
	for late, delayed := range map[int][]int{1: {0}, 2: {0, 3}, 5: {0, 4}, 7: {0, 4, 6}} {
		got := make([]float32, n)
		results = append(results, got)
		holdBack(t, "reduce_segment_size=64", late, delayed, func(c *mpi.Comm) error {
			random, mine := rand.New(rand.NewPCG(1, uint64(c.Rank()))), make([]float32, n)
			for i := range mine {
				mine[i] = random.Float32() / 3
			}
			return c.Reduce(mpi.Slice(mine), mpi.Slice(got), mpi.Sum, 0)
		})
	}
	for _, got := range results[1:] {
		if err := same(got, results[0]); err != nil {
			t.Errorf("the order of arrival changed the sum: %v", err)
		}
	}
}

// Each rank starts many calls on two communicators, which it interleaves in an
// order of its own, and waits for them in another.
func TestOutstandingCallsNeverDeadlock(t *testing.T) {
	const ranks, calls = 6, 150
	for _, lists := range []string{starved, "context_free_list_max=5 inbuf_free_list_max=2", "inbuf_free_list_max=1 *_synchronous_send=0"} {
		for _, tree := range []string{"tuned", "binomial", "linear"} {
			runRanks(t, ranks, lists+" *_segment_size=32 *_algorithm="+tree, func(world *mpi.Comm) error {
				dup, err := world.Dup()
				if err != nil {
					return err
				}
				random := rand.New(rand.NewPCG(2, uint64(world.Rank())))
				var finishers []func() error
				var started [2]int
				for _, turn := range random.Perm(2 * calls) {
					which := turn % 2
					finishers = append(finishers, startCall([]*mpi.Comm{world, dup}[which], started[which]))
					started[which]++
				}
				for _, i := range random.Perm(len(finishers)) {
					err = errors.Join(err, finishers[i]())
				}
				return err
			})
		}
	}
}

// startCall starts the k-th call of a series, and returns what waits for it and checks it.
func startCall(c *mpi.Comm, k int) func() error {
	n, root := k*7%41, k*k%c.Size()
	got, want := make([]int32, n), ramp(n, k, 1)
	var request *mpi.Request
	if k%3 == 0 {
		if c.Rank() == root {
			copy(got, want)
		}
		request = c.Ibcast(mpi.Slice(got), root)
	} else {
		request = c.Ireduce(mpi.Slice(want), mpi.Slice(got), mpi.Sum, root)
		if want = nil; c.Rank() == root {
			want = ramp(n, k*c.Size(), c.Size())
		}
	}
	return func() error {
		if err := cmp.Or(wait(request), same(got, want)); err != nil {
			return fmt.Errorf("call %d: %w", k, err)
		}
		return nil
	}
}
