package mpi_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// partBetween returns what one rank sends another in a round, or nil for nothing.
func partBetween(round, from, to int) []int32 {
	random := rand.New(rand.NewPCG(uint64(round), uint64(from<<16|to)))
	if random.IntN(4) > round%4 {
		return nil
	}
	return counting(from*1000+to+round, []int{0, 1, 7, 300, 3, 40_000}[random.IntN(6)])
}

func exchangesRounds(c *mpi.Comm, rounds int) error {
	peers := cmp.Or(c.RemoteSize(), c.Size())
	// The application's wildcard must see none of it.
	wildcard := c.Irecv(mpi.Slice(make([]int32, 1)), mpi.AnySource, mpi.AnyTag)
	for round := range rounds {
		parts, want := map[int][]int32{mpi.ProcNull: {1}}, map[int][]int32{}
		for peer := range peers {
			if part := partBetween(round, c.Rank(), peer); part != nil {
				parts[peer] = part
			}
			if part := partBetween(round, peer, c.Rank()); part != nil {
				want[peer] = part
			}
		}
		got, err := mpi.Exchange(c, parts)
		if err != nil || !maps.EqualFunc(got, want, slices.Equal) {
			return fmt.Errorf("round %d: got parts from %v and %w, want from %v", round, slices.Sorted(maps.Keys(got)), err, slices.Sorted(maps.Keys(want)))
		}
	}
	return isCancelled(wildcard)
}

func isCancelled(r *mpi.Request) error {
	cancelErr := r.Cancel()
	status, err := r.Wait()
	return cmp.Or(cancelErr, err, equal("Cancelled", status.Cancelled, true))
}

func TestExchangeDeliversEachPartInItsRound(t *testing.T) {
	overEveryTransport(t, 4, func(c *mpi.Comm) error {
		inter, err := splitInter(c, 1)
		return cmp.Or(err, exchangesRounds(c, 24), exchangesRounds(inter, 8), exchangesRounds(c.Session().Self(), 4))
	})
	t.Run("nodes", func(t *testing.T) {
		runGoroutines(t, 7, func(c *mpi.Comm) error { return exchangesRounds(c, 8) },
			mpi.WithNodes(0, 0, 1, 1, 2, 0, 2), mpi.WithParam("mpi_check_collectives", "true"))
	})
}

func TestExchangeRoundALargeRing(t *testing.T) {
	ranks := effort(200, 32)
	runGoroutines(t, ranks, func(c *mpi.Comm) error {
		before := (c.Rank() + ranks - 1) % ranks
		got, err := mpi.Exchange(c, map[int][]int{(c.Rank() + 1) % ranks: {c.Rank()}})
		return cmp.Or(err, equal("the senders", len(got), 1), firstDifference(got[before], []int{before}))
	})
}

func exchangeError[T any](c *mpi.Comm, parts map[int][]T) error {
	_, err := mpi.Exchange(c, parts)
	return err
}

func TestExchangeRefusesAndGoesOn(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		outside := hasClass(exchangeError(c, map[int][]int{0: {1}, 1 + c.Rank(): {2}}), mpi.ErrRank)
		var mixed error
		if c.Rank() == 0 {
			mixed = hasClass(exchangeError[int64](c, nil), mpi.ErrType)
		} else {
			mixed = exchangeError(c, map[int][]float64{0: {1}})
		}
		return errors.Join(outside, mixed, hasClass(exchangeError[string](c, nil), mpi.ErrType),
			hasClass(exchangeError[int](nil, nil), mpi.ErrComm), exchangesRounds(c, 4))
	})
}

func TestAlltoallPacked(t *testing.T) {
	packs := func(c *mpi.Comm) error {
		var s, want []int32
		var counts, wantCounts []int
		for peer := range cmp.Or(c.RemoteSize(), c.Size()) {
			out, in := partBetween(2, c.Rank(), peer), partBetween(2, peer, c.Rank())
			s, counts, want, wantCounts = append(s, out...), append(counts, len(out)), append(want, in...), append(wantCounts, len(in))
		}
		for _, spoil := range [][]int{nil, slices.Repeat([]int{-1}, len(counts)), append([]int{counts[0] + 1}, counts[1:]...)} {
			if c.Session().World().Rank() != 1 {
				spoil = counts
			}
			if _, _, err := mpi.AlltoallPacked(c, s, spoil); !errors.Is(err, mpi.ErrCount) {
				return hasClass(err, mpi.ErrCount)
			}
		}
		got, gotCounts, err := mpi.AlltoallPacked(c, s, counts)
		return cmp.Or(err, firstDifference(got, want), firstDifference(gotCounts, wantCounts))
	}
	overEveryTransport(t, 4, func(c *mpi.Comm) error {
		inter, err := splitInter(c, 1)
		return cmp.Or(err, packs(c), packs(inter))
	})
}

func TestBoxTakesASubarray(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		grid, got := counting(0, 24), unwritten(4)
		_, err := c.Sendrecv(mpi.Box(grid, []int{2, 3, 4}, []int{2, 1, 2}, []int{0, 2, 1}), 0, 0, mpi.Slice(got), 0, 0)
		return errors.Join(err, firstDifference(got, []int32{9, 10, 21, 22}),
			hasClass(mpi.Box(grid, []int{6, 4}, []int{1, 2}, []int{0, 3}).Err(), mpi.ErrType),
			hasClass(mpi.Box(grid, []int{7, 4}, []int{1, 2}, []int{6, 0}).Err(), mpi.ErrBuffer))
	})
}

// BenchmarkExchange sends one number round a ring, in three ways.
func BenchmarkExchange(b *testing.B) {
	for _, way := range []struct {
		name string
		pass func(c *mpi.Comm, next, before int) error
	}{
		{"Exchange", func(c *mpi.Comm, next, _ int) error { return exchangeError(c, map[int][]int{next: {1}}) }},
		{"SsendAndBarrier", func(c *mpi.Comm, next, before int) error {
			sent := c.Issend(mpi.Ptr(new(int)), next, 0)
			return cmp.Or(errorOf(c.Recv(mpi.Ptr(new(int)), before, 0)), errorOf(sent.Wait()), c.Barrier())
		}},
		{"AlltoallSlices", func(c *mpi.Comm, next, _ int) error {
			parts := make([][]int, c.Size())
			parts[next] = []int{1}
			_, err := mpi.AlltoallSlices(c, parts)
			return err
		}},
	} {
		for _, ranks := range []int{2, 16, 256} {
			b.Run(fmt.Sprintf("%d/%s", ranks, way.name), func(b *testing.B) {
				err := mpi.Run(ranks, func(c *mpi.Comm) error {
					pass := func() error { return way.pass(c, (c.Rank()+1)%ranks, (c.Rank()+ranks-1)%ranks) }
					err := cmp.Or(pass(), c.Barrier())
					if c.Rank() == 0 {
						b.ResetTimer()
						defer b.StopTimer()
					}
					for i := 0; i < b.N && err == nil; i++ {
						err = pass()
					}
					return err
				})
				if err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}
