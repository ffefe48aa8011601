package mpi_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// outlastCounters leaves a broadcast pending during many other calls.
func outlastCounters(c *mpi.Comm, rounds int) error {
	early := counting(5*c.Rank(), 2)
	pending := c.Ibcast(mpi.Slice(early), 1)
	for k := range rounds {
		sum := k
		if err := errors.Join(errorOf(c.Iallreduce(mpi.InPlace, mpi.Ptr(&sum), mpi.Sum).Wait()), equal("the sum", sum, 3*k)); err != nil {
			return err
		}
		if k%100 == 0 {
			graph, err := c.DistGraphCreate([]int{c.Rank()}, [][]int{{0}})
			if err = errors.Join(err, graph.Free(), sumsToSize(c)); err != nil {
				return err
			}
		}
	}
	return errors.Join(errorOf(pending.Wait()), firstDifference(early, counting(5, 2)))
}

func TestSequenceNumbersPassEveryLimit(t *testing.T) {
	for _, limit := range []uint64{1 << 16, math.MaxInt32, 1 << 32, 1 << 56} {
		runGoroutines(t, 3, func(c *mpi.Comm) error {
			c.SkipSequence(limit - 100)
			return outlastCounters(c, 300)
		})
	}
}

func TestCallsThatAre2To32ApartDoNotMix(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		first, second := counting(c.Rank(), 1), counting(10+c.Rank(), 1)
		a, errA := c.BcastInit(mpi.Slice(first), 0)
		c.SkipSequence(1<<32 - 1)
		b, errB := c.BcastInit(mpi.Slice(second), 0)
		if c.Rank() == 1 {
			a, b = b, a
		}
		return errors.Join(errA, errB, mpi.StartAll(a, b), mpi.WaitAll(a, b), firstDifference(append(first, second...), []int32{0, 10}))
	})
}

func TestThousandsOutstanding(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		sums := counting(0, 3000)
		var requests []*mpi.Request
		for i := range sums {
			requests = append(requests, c.Iallreduce(mpi.InPlace, mpi.Ptr(&sums[i]), mpi.Sum))
		}
		for i, r := range slices.Backward(requests) {
			if err := errors.Join(errorOf(r.Wait()), equal("the sum", sums[i], int32(3*i))); err != nil {
				return err
			}
		}
		return nil
	})
}

func keepWhatIsPending(world *mpi.Comm) error {
	c, err := world.Dup()
	if err != nil {
		return err
	}
	sum, counts, got := c.Rank()+1, []int{1, 1, 1, 1}, unwritten(4)
	reduction := c.Iallreduce(mpi.InPlace, mpi.Ptr(&sum), mpi.Sum)
	exchange := c.Ialltoallv(mpi.Slice(counting(10*c.Rank(), 4)).Blocks(counts, nil), mpi.Slice(got).Blocks(counts, nil))
	clear(counts)
	barrier, initErr := c.BarrierInit()
	freeErr := c.Free()
	runtime.GC()
	next, err := world.Dup()
	return errors.Join(initErr, freeErr, err, sumsToSize(next), barrier.Start(), mpi.WaitAll(reduction, exchange, barrier), barrier.Free(),
		equal("the sum", sum, 10), firstDifference(got, perRank(4, func(i int) []int32 { return counting(10*i+world.Rank(), 1) })))
}

func TestRequestsKeepTheirCommunicatorAndArguments(t *testing.T) {
	runGoroutines(t, 4, keepWhatIsPending)
}

func restartInAnyOrder(c *mpi.Comm) error {
	var x, sum int32
	gathered := unwritten(3)
	gather, gatherErr := c.GatherInit(mpi.Ptr(&x), mpi.Slice(gathered), 0)
	reduce, reduceErr := c.AllreduceInit(mpi.Ptr(&x), mpi.Ptr(&sum), mpi.Sum)
	both := []*mpi.Request{gather, reduce}
	if c.Rank()%2 == 1 {
		slices.Reverse(both)
	}
	err := errors.Join(gatherErr, reduceErr)
	for k := 0; k < 1000 && err == nil; k++ {
		x = int32(10*k + c.Rank())
		err = errors.Join(mpi.StartAll(both...), mpi.WaitAll(both...), equal("the sum", sum, int32(30*k+3)))
		if err == nil && c.Rank() == 0 {
			err = firstDifference(gathered, counting(10*k, 3))
		}
	}
	return err
}

func TestRestartsReadAfresh(t *testing.T) { runGoroutines(t, 3, restartInAnyOrder) }

func TestCollectiveAdvancesWithNoCaller(t *testing.T) {
	runGoroutines(t, 4, func(c *mpi.Comm) error {
		sums := make([]int32, 4<<20)
		sums[0], sums[len(sums)-1] = 1, 2
		r := c.Iallreduce(mpi.InPlace, mpi.Slice(sums), mpi.Sum)
		<-r.Done()
		return errors.Join(r.Err(), firstDifference([]int32{sums[0], sums[1], sums[len(sums)-1]}, []int32{4, 0, 8}))
	})
}

func TestInfoOfAPersistentRequest(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		for _, info := range []mpi.Info{
			{"coll": "libnbc"}, {"coll_adapt_priority": "100"}, {"coll_libnbc_ibcast_algorithm": "none of them"}, {"btl": "tcp"},
		} {
			if _, err := c.BarrierInit(info); !errors.Is(err, mpi.ErrArg) {
				return fmt.Errorf("%v gave %w", info, err)
			}
		}
		got := counting(c.Rank(), 3)
		return form("persistent").gives(got, counting(0, 3), c, "Bcast", mpi.Slice(got), 0, mpi.Info{"coll_libnbc_ibcast_algorithm": "chain"})
	})
}

func TestCollectiveAllocations(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools at random")
	}
	const runs = 200
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		all := mpi.Slice(make([]float64, 4))
		send, recv, ones, even, odd := all.Sub(0, 2), all.Sub(2, 2), []int{1, 1}, []int{0, 2}, []int{1, 3}
		persistent, err := c.AllreduceInit(send, recv, mpi.Sum)
		for _, tc := range []struct {
			name string
			each float64
			call func() error
		}{
			{"Barrier", 0, c.Barrier},
			{"Allreduce", 0, func() error { return c.Allreduce(send, recv, mpi.Sum) }},
			{"Alltoall", 0, func() error { return c.Alltoall(send, recv) }},
			{"Alltoallv", 0, func() error { return c.Alltoallv(all.Blocks(ones, even), all.Blocks(ones, odd)) }},
			{"Iallreduce", 1, func() error { return errorOf(c.Iallreduce(send, recv, mpi.Sum).Wait()) }},
			{"Start", 0, func() error { return errors.Join(persistent.Start(), errorOf(persistent.Wait())) }},
		} {
			call := func() { err = errors.Join(err, tc.call()) }
			if c.Rank() == 1 {
				for range runs + 1 {
					call()
				}
			} else if got := testing.AllocsPerRun(runs, call); got > 2*tc.each {
				t.Errorf("%s makes %v allocations on two ranks, want %v", tc.name, got, 2*tc.each)
			}
		}
		return err
	})
}

// hollow serves Allreduce by doing nothing.
type hollow struct{}

func (hollow) Query(*coll.Comm) (*coll.Module, error) {
	return &coll.Module{Priority: 100, Enable: func(coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Allreduce: {Blocking: func(*coll.Args) error { return nil }}}, nil
	}}, nil
}

// BenchmarkAllreduceEntry times the way from the method to the component.
func BenchmarkAllreduceEntry(b *testing.B) {
	err := mpi.Run(1, func(c *mpi.Comm) (err error) {
		send, recv := []float64{1}, []float64{0}
		for i := 0; i < b.N && err == nil; i++ {
			err = c.Allreduce(mpi.Slice(send), mpi.Slice(recv), mpi.Sum)
		}
		return err
	}, mpi.WithComponents(coll.New("hollow", func() coll.Component { return hollow{} })))
	if err != nil {
		b.Fatal(err)
	}
}
