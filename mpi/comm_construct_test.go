package mpi_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// hasMembers checks, by communicating, the world ranks of c's peers. None means nil.
func hasMembers(world, c *mpi.Comm, want ...int32) error {
	if c == nil || len(want) == 0 {
		return equal("being nil", c == nil, len(want) == 0)
	}
	parts, err := mpi.AllgatherSlices(c, counting(world.Rank(), 1))
	return errors.Join(err, firstDifference(slices.Concat(parts...), want))
}

func TestDupChoosesItsOwnComponents(t *testing.T) {
	runGoroutines(t, 3, func(world *mpi.Comm) error {
		slots := []string{"bcast", "ibcast", "reduce", "ireduce", "allreduce", "bcast_init", "ibarrier"}
		providers := func(c *mpi.Comm) (names []string) {
			for _, slot := range slots {
				names = append(names, c.Provider(slot))
			}
			return names
		}
		before := providers(world)
		adapt, adaptErr := world.Dup(mpi.Info{"coll_adapt_priority": "100"})
		child, childErr := adapt.Dup()
		bare, bareErr := world.Dup(mpi.Info{"coll": "tuned"})
		names, namesErr := mpi.AllgatherObjects(world, child.Name())
		return errors.Join(adaptErr, childErr, bareErr, namesErr,
			firstDifference(providers(adapt), append([]string{"adapt", "adapt", "adapt", "adapt"}, before[4:]...)),
			firstDifference(providers(world), before), firstDifference(providers(child), before),
			failsSaying(errorOf(bare.Ibarrier().Wait()), mpi.ErrComm, `"ibarrier"`, "tuned"),
			equal("the number of names", len(slices.Compact(names)), 1), equal("the name's length", len(child.Name()), len(adapt.Name())))
	})
}

func checkDupsLeakNothing(t *testing.T, cycles int) {
	t.Helper()
	runGoroutines(t, 2, func(world *mpi.Comm) error {
		var objects [2]int
		for phase, cycles := range []int{100, cycles} {
			for range cycles {
				c, err := world.Dup()
				r := c.Ibarrier()
				if err = errors.Join(err, sumsToSize(c), c.Free(), errorOf(r.Wait())); err != nil {
					return err
				}
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // the second empties the pools
			runtime.ReadMemStats(&stats)
			objects[phase] = int(stats.HeapObjects)
			if err := world.Barrier(); err != nil {
				return err
			}
		}
		if grown := objects[1] - objects[0]; grown > 1000 {
			return fmt.Errorf("%d cycles left %d more objects", cycles, grown)
		}
		return nil
	})
}

func TestDupsLeakNothing(t *testing.T) { checkDupsLeakNothing(t, 1500) }

func TestGoroutinesConstructOnTheirOwnCommunicators(t *testing.T) {
	runGoroutines(t, 3, func(world *mpi.Comm) (err error) {
		results := make(chan error)
		for i := range 4 {
			parent, dupErr := world.Dup()
			go func() {
				c, err := parent.Dup()
				sum, sumErr := mpi.AllreduceValue(c, i, mpi.Sum)
				results <- errors.Join(dupErr, err, sumErr, equal("the sum", sum, 3*i))
			}()
		}
		return errors.Join(<-results, <-results, <-results, <-results)
	})
}

func TestSplitAndCreate(t *testing.T) {
	runGoroutines(t, 5, func(world *mpi.Comm) error {
		r := world.Rank()
		split, splitErr := world.Split([]int{7, 0, 7, mpi.Undefined, 7}[r], []int{1, 0, -5, 0, 1}[r])
		shared, sharedErr := world.SplitShared(-r)
		group, groupErr := world.Group().Incl([][]int{{3, 0}, {3, 0}, {2, 4}, {3, 0}, {2, 4}}[r]...)
		created, createErr := world.Create(group)
		return errors.Join(splitErr, sharedErr, groupErr, createErr,
			hasMembers(world, split, [][]int32{{2, 0, 4}, {1}, {2, 0, 4}, nil, {2, 0, 4}}[r]...),
			hasMembers(world, shared, 4, 3, 2, 1, 0),
			hasMembers(world, created, [][]int32{{3, 0}, nil, {2, 4}, {3, 0}, {2, 4}}[r]...))
	})
}

func TestGroupOperations(t *testing.T) {
	runGoroutines(t, 5, func(world *mpi.Comm) error {
		all := world.Group()
		a, errA := all.Incl(4, 1, 2)
		b, errB := all.Excl(1, 3)
		translated, translateErr := a.TranslateRanks([]int{0, 1, mpi.ProcNull}, b)
		_, repeated := all.Incl(1, 1)
		_, outside := all.Excl(5)
		return errors.Join(errA, errB, translateErr, hasClass(repeated, mpi.ErrRank), hasClass(outside, mpi.ErrRank),
			equal("the groups", fmt.Sprint(a.Union(b), a.Intersection(b), a.Difference(b), mpi.Group{}.Union(b)), "[4 1 2 0] [4 2] [1] [0 2 4]"),
			firstDifference(translated, []int{2, mpi.Undefined, mpi.ProcNull}),
			equal("the rank", a.Rank(), []int{mpi.Undefined, 1, 2, mpi.Undefined, 0}[world.Rank()]),
			firstDifference([]bool{a.Union(b).Similar(b.Union(a)), a.Union(b).Equal(b.Union(a)), a.Similar(b), a.Equal(a.Union(a))}, []bool{true, false, false, true}))
	})
}

// Lookups take one way for evenly spaced members, one for few ranks and one for many.
func TestGroupsOfEveryShapeTranslate(t *testing.T) {
	const size = 80
	runGoroutines(t, size, func(world *mpi.Comm) error {
		everyone := make([]int, size)
		for i := range everyone {
			everyone[i] = i
		}
		me := world.Rank()
		for _, members := range [][]int{nil, {7}, {3, 4, 5}, {70, 50, 30}, {2, 5, 8, 9, 11, 0}, everyone, rand.Perm(size)[:70]} {
			want := slices.Repeat([]int{mpi.Undefined}, size)
			for rank, worldRank := range members {
				want[worldRank] = rank
			}
			group, inclErr := world.Group().Incl(members...)
			one, oneErr := world.Group().TranslateRanks([]int{me}, group)
			all, allErr := world.Group().TranslateRanks(everyone, group)
			if err := errors.Join(inclErr, oneErr, allErr, equal("the rank", group.Rank(), want[me]),
				firstDifference(one, want[me:me+1]), firstDifference(all, want),
				equal("the number left", world.Group().Difference(group).Size(), size-len(members))); err != nil {
				return fmt.Errorf("%v: %w", members, err)
			}
		}
		return nil
	})
}

func TestIntercommunicators(t *testing.T) {
	runGoroutines(t, 5, func(world *mpi.Comm) error {
		r, side := world.Rank(), min(world.Rank()/2, 1)
		// The leaders' meeting, with the same tag, must not be taken for this message.
		stray := unwritten(1)
		wildcard := world.Irecv(mpi.Slice(stray), mpi.AnySource, 7)
		inter, err := splitInter(world, 2)
		if err != nil {
			return err
		}
		dup, dupErr := inter.Dup()
		split, splitErr := inter.Split([]int{0, 1, 0, 2, 0}[r], -r)
		group, groupErr := inter.Group().Excl(0)
		created, createErr := inter.Create(group)
		flipped, flipErr := inter.Merge(side == 0)
		tied, tieErr := inter.Merge(true)
		return errors.Join(dupErr, splitErr, groupErr, createErr, flipErr, tieErr,
			equal("the remote group", inter.RemoteGroup().String(), []string{"[2 3 4]", "[0 1]"}[side]),
			hasMembers(world, dup, [][]int32{{2, 3, 4}, {0, 1}}[side]...),
			hasMembers(world, split, [][]int32{{4, 2}, nil, {0}, nil, {0}}[r]...),
			hasMembers(world, created, [][]int32{nil, {3, 4}, nil, {1}, {1}}[r]...),
			hasMembers(world, flipped, 2, 3, 4, 0, 1), hasMembers(world, tied, 0, 1, 2, 3, 4),
			world.Send(int32s(42), r, 7), errorOf(wildcard.Wait()), equal("the message", stray[0], 42))
	})
}

func TestOneBadArgumentFailsAConstructorEverywhere(t *testing.T) {
	runGoroutines(t, 4, func(world *mpi.Comm) error {
		r := world.Rank()
		inter, interErr := splitInter(world, 2)
		half, halfErr := world.Split(r/2, 0)
		line, lineErr := world.CartCreate([]int{4}, nil)
		if err := errors.Join(interErr, halfErr, lineErr); err != nil {
			return err
		}
		// odd gives rank 1 the bad value.
		odd := func(good, bad int) int { return []int{good, bad, good, good}[r] }
		reordered, _ := world.Group().Incl(odd(1, 2), odd(2, 1))
		failure := func(_ any, err error) error { return err }
		for i, row := range [][2]error{
			{mpi.ErrArg, failure(world.Dup(mpi.Info{"coll_adapt_priority": []string{"1", "high"}[odd(0, 1)]}))},
			{mpi.ErrMismatch, failure(world.Dup(mpi.Info{"coll_adapt_priority": fmt.Sprint(odd(1, 100))}))},
			{mpi.ErrArg, failure(world.Split(odd(0, -1), 0))},
			{mpi.ErrArg, failure(half.Create(world.Group()))},
			{mpi.ErrRank, failure(half.IntercommCreate(odd(0, 9), world, 2-r/2*2, 0))},
			{mpi.ErrRank, failure(half.IntercommCreate(0, world, r, 0))},
			{mpi.ErrTag, failure(half.IntercommCreate(0, world, 2-r/2*2, -1))},
			{mpi.ErrComm, failure(half.IntercommCreate(0, nil, 0, 0))},
			{mpi.ErrComm, failure(world.Merge(false))},
			{mpi.ErrMismatch, failure(inter.Merge(r == 1))},
			{mpi.ErrComm, failure(inter.CartCreate([]int{1}, nil))},
			{mpi.ErrTopology, failure(world.CartCreate([]int{2, odd(2, 3)}, nil))},
			{mpi.ErrTopology, failure(world.CartCreate([]int{odd(2, 0)}, nil))},
			{mpi.ErrTopology, failure(world.CartCreate([]int{2}, make([]bool, odd(1, 2))))},
			{mpi.ErrMismatch, failure(world.CartCreate([]int{odd(4, 2)}, nil))},
			{mpi.ErrArg, failure(line.Sub(make([]bool, odd(1, 2))))},
			{mpi.ErrTopology, failure(world.GraphCreate(make([][]int, odd(4, 5))))},
			{mpi.ErrRank, failure(world.GraphCreate([][]int{{odd(1, 2)}, {0}}))},
			{mpi.ErrMismatch, failure(world.GraphCreate([][]int{{odd(1, 0)}, {0}}))},
			{mpi.ErrRank, failure(world.DistGraphCreateAdjacent([]int{odd(r, 4)}, []int{r}))},
			{mpi.ErrTopology, failure(world.DistGraphCreateAdjacent([]int{odd(r, 0)}, []int{r}))},
			{mpi.ErrArg, failure(world.DistGraphCreate([]int{0}, make([][]int, odd(1, 0))))},
			{mpi.ErrComm, failure((*mpi.Comm)(nil).Dup())},
			{mpi.ErrComm, failure((*mpi.Cart)(nil).Sub(nil))},
		} {
			if err := hasClass(row[1], row[0]); err != nil {
				return fmt.Errorf("row %d: %w", i, err)
			}
		}
		if _, err := world.Create(reordered); r == 1 || r == 2 {
			return errors.Join(hasClass(err, mpi.ErrMismatch), sumsToSize(world))
		}
		return sumsToSize(world)
	})
}
