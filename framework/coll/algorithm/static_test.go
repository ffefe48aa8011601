package algorithm_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// staticJob returns a regular call without buffers, and the terms of its cost.
// Its size is past 2³¹ and divides evenly wherever an algorithm cuts it.
func staticJob(e entry, size, root, fanout int) (*scenario, terms) {
	remoteSize := 0
	if e.is(inter) {
		remoteSize = (size + 2) / 3
	}
	bytes := elementBytes << 28 * size * max(1, remoteSize)
	if e.is(inter) && size > 64 {
		bytes >>= 12 // so that the sum of all blocks fits an int
	}
	j := newScenario(nil, size, remoteSize, root, bytes, nil, true)
	for r := range j.ranks {
		s := &j.ranks[r].shape
		s.ReceiveBytes = bytes
		if e.operation == reduceScatter {
			s.Bytes = bytes / s.Size * size
		}
	}
	return j, newTerms(size, remoteSize, bytes, fanout)
}

func TestSchedulesPairUpAndCostWhatTheySay(t *testing.T) {
	for _, e := range catalog {
		t.Run(e.String(), func(t *testing.T) {
			sizes := []int{2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 30, 32}
			if e.is(quadratic) {
				sizes = append(sizes, largeQuadraticSizes()...)
			} else {
				sizes = append(sizes, largeSizes...)
			}
			for i, size := range sizes {
				t.Run(fmt.Sprint(size), func(t *testing.T) {
					if err := checkCost(e, size, size*2/3, 2+i%3); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

func checkCost(e entry, size, root, fanout int) error {
	j, terms := staticJob(e, size, root, fanout)
	tuning := algorithm.Tuning{TreeFanout: fanout, ChainFanout: fanout, Radix: fanout}
	if e.Algorithm == algorithm.AllreduceSegmentedRing {
		tuning.SegmentBytes = terms.n / size
	}
	if e.Unmet(j.ranks[0].shape, tuning) != "" {
		return nil
	}
	g := newGraph(j, e.Algorithm, tuning)
	if err := g.walk(nil); err != nil {
		return err
	}
	got, stated := g.cost, e.cost(terms)
	exact := !e.is(atMost) && (!e.is(foldingAtMost) || terms.folds == 0)
	if got.rounds > stated.rounds || exact && got.rounds != stated.rounds ||
		got.moved > stated.moved || got.reduced > stated.reduced {
		return fmt.Errorf("costs %+v, but its comment says %+v", got, stated)
	}
	// A bound far above the truth would be no statement of the cost.
	if size >= 16 && (2*got.rounds < stated.rounds || 2*got.moved < stated.moved || 2*got.reduced < stated.reduced) {
		return fmt.Errorf("costs only %+v, but its comment says %+v", got, stated)
	}
	return nil
}

// Large segments leave the fewest scratch slots, and narrow windows the least
// freedom: together they are the likeliest to close a cycle.
func TestTunedSchedulesHaveNoCycle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, e := range catalog {
		for _, size := range simulatedSizes {
			j, terms := staticJob(e, size, random.IntN(size), 2)
			for r := range j.ranks {
				rootOnly := e.operation.rooted && r != j.root
				j.ranks[r].shape.InPlace = !e.is(inter) && !rootOnly && random.IntN(3) > 0
			}
			tuning := randomTuning(random)
			tuning.SegmentBytes = terms.n / size / 3
			if e.Unmet(j.ranks[0].shape, tuning) != "" {
				continue
			}
			if err := newGraph(j, e.Algorithm, tuning).walk(nil); err != nil {
				t.Errorf("%v on %d ranks, %+v: %v", e, size, tuning, err)
			}
		}
	}
}

func TestNoRankLeavesABarrierBeforeAllHaveEntered(t *testing.T) {
	for _, e := range catalog {
		if e.operation != barrier {
			continue
		}
		for _, size := range append([]int{31, 47}, simulatedSizes...) {
			j, _ := staticJob(e, size, 0, 2)
			if e.Unmet(j.ranks[0].shape, algorithm.Tuning{}) != "" {
				continue
			}
			heardAt, heardBy := make(map[stepAt]uint64), make([]uint64, len(j.ranks))
			err := newGraph(j, e.Algorithm, algorithm.Tuning{}).walk(func(from, to stepAt) {
				heardAt[to] |= heardAt[from] | 1<<from.rank
				heardBy[to.rank] |= heardAt[to]
			})
			if err != nil {
				t.Fatalf("%v on %d ranks: %v", e, size, err)
			}
			for r, heard := range heardBy {
				for _, partner := range j.partners(r) {
					if partner != r && heard&(1<<partner) == 0 {
						t.Errorf("%v on %d ranks: rank %d may leave before rank %d enters", e, size, r, partner)
					}
				}
			}
		}
	}
}

// Anything that took time or space in proportion to 2⁴⁰ ranks would not return.
func TestDoublingSchedulesAreBuiltInLogarithmicTime(t *testing.T) {
	const lg = 40
	for _, e := range catalog {
		if !e.is(doubling) {
			continue
		}
		for _, size := range []int{1 << lg, 1<<lg - 12345} {
			for _, rank := range []int{0, 1, size / 3, size - 1} {
				s := schedule.Scalars{Rank: rank, Size: size, Root: size / 3, Bytes: 8, ElementBytes: 1, Commutative: true}
				if e.operation == bcast || e.operation == reduce || e.operation == allreduce {
					s.Bytes = size
				}
				shape := algorithm.Shape{Scalars: s}
				if e.Unmet(shape, algorithm.Tuning{}) != "" {
					continue
				}
				if steps := e.Build(shape, algorithm.Tuning{}).Len(); steps > 10*lg {
					t.Errorf("%v: rank %d of %d has %d steps", e, rank, size, steps)
				}
			}
		}
	}
}

func TestStaticChecksNoticeFaults(t *testing.T) {
	fresh := func() *graph {
		j := newScenario(nil, 2, 0, 0, 8, nil, true)
		return newGraph(j, algorithm.BarrierDoubleRing, algorithm.Tuning{})
	}
	g := fresh()
	g.ranks[0].vertices[0].bytes++
	if g.walk(nil) == nil {
		t.Error("a send longer than its receive passes")
	}
	g = fresh()
	g.ranks[0].vertices[0].waiting++
	if g.walk(nil) == nil {
		t.Error("a send that never starts passes")
	}
}
