package coll_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

var onASubcomm module = func(c *coll.Comm, _ coll.Table) (coll.Slots, error) {
	slots := coll.Slots{}
	sub, err := everyone(c)
	for op := range coll.Operations() {
		if !c.IsInter() && !op.IsNeighbor() {
			slots[op] = forward(sub)
		}
	}
	return slots, err
}

func TestEverySlotRunsOnASubcomm(t *testing.T) {
	everySlot().Check(t, "nest", onASubcomm.option())
}

func TestSubcommsOfProcesses(t *testing.T) {
	suite := colltest.Suite{Ranks: []int{3}, SegmentBytes: []int{66000}, Operations: []coll.Operation{coll.Allreduce, coll.Bcast, coll.Alltoall, coll.Barrier}}
	if testing.Short() {
		suite.SegmentBytes = []int{64}
	}
	for _, transport := range []string{"shm", "tcp"} {
		t.Run(transport, func(t *testing.T) {
			if transport == "shm" && runtime.GOOS != "linux" {
				t.Skip("shm needs Linux")
			}
			result := testjob.Job{Ranks: 3, Params: []string{"btl=" + transport}}.Launch(t, func() {
				mpi.Main(func(c *mpi.Comm) error { return suite.CheckComm(c, "nest") }, onASubcomm.option())
			})
			if result.Status != 0 {
				t.Errorf("got %+v", result)
			}
		})
	}
}

// twoLevels reduces within rows of three ranks, then among the rows' first ranks, and
// broadcasts within the rows. It makes each sub-communicator only when it gets there.
var twoLevels = iallreduce(func(c *coll.Comm, _ coll.Table, a *coll.Args) {
	step := func(members []int, op coll.Operation, then func()) {
		sub, err := c.Subcomm(members)
		if err != nil {
			a.Finish(err)
			return
		}
		a.StartChild(coll.Child{On: sub, Operation: op, InPlace: a.InPlace || op == coll.Allreduce, Send: a.Send, Recv: a.Recv, Kernel: a.Kernel}, func(err error) {
			if err != nil || then == nil {
				a.Finish(err)
			} else {
				then()
			}
		})
	}
	row := ranksWhere(c.Size(), func(rank int) bool { return rank/3 == c.Rank()/3 })
	spread := func() { step(row, coll.Bcast, nil) }
	step(row, coll.Reduce, func() {
		if c.Rank()%3 == 0 {
			step(ranksWhere(c.Size(), func(rank int) bool { return rank%3 == 0 }), coll.Allreduce, spread)
		} else {
			spread()
		}
	})
})

func TestSubcommsAreMadeInsideANonblockingCall(t *testing.T) {
	run(t, 8, twoLevels, func(c *mpi.Comm) error {
		// Rank 1 begins only once rank 0's calls have returned, so these cannot wait for it.
		if c.Rank() == 1 {
			if _, err := c.Recv(mpi.Buffer{}, 0, 0); err != nil {
				return err
			}
		}
		sums, requests := make([]int, 100), make([]*mpi.Request, 100)
		for i := range sums {
			sums[i] = i
			requests[i] = c.Iallreduce(mpi.InPlace, mpi.Ptr(&sums[i]), mpi.Sum)
		}
		if c.Rank() == 0 {
			if err := c.Send(mpi.Buffer{}, 1, 0); err != nil {
				return err
			}
		}
		for i, r := range slices.Backward(requests) {
			if _, err := r.Wait(); err != nil || sums[i] != 8*i {
				return fmt.Errorf("sum %d is %d, want %d: %w", i, sums[i], 8*i, err)
			}
		}
		return sum(c, effort(50_000, 5000))
	})
}

func TestARankThatFailsBeforeItReachesASubcommFailsTheOthers(t *testing.T) {
	for _, opts := range [][]mpi.Option{nil, {overShm}} {
		for failing := range 5 {
			m := module(func(c *coll.Comm, _ coll.Table) (coll.Slots, error) {
				sub, err := everyone(c)
				slot := forward(sub)
				unless := func(next func(*coll.Args) error) func(*coll.Args) error {
					return func(a *coll.Args) error {
						if c.Rank() == failing && a.Bytes == 16 {
							return errs.New(errs.ErrOp, "not today")
						}
						return next(a)
					}
				}
				return coll.Slots{coll.Allreduce: {Blocking: unless(slot.Blocking), Nonblocking: unless(slot.Nonblocking)}}, err
			})
			if len(opts) > 0 && runtime.GOOS != "linux" {
				continue
			}
			// The first failure comes before the table is assembled, and the next before sm shares its segment.
			run(t, 5, m, func(c *mpi.Comm) (err error) {
				for range 2 {
					err = errors.Join(err, failsSaying(sum(c, 2), "not today", mpi.ErrOp), sum(c, 1),
						failsSaying(c.Allreduce(mpi.InPlace, mpi.Slice(make([]int, 2)), mpi.Sum), "", mpi.ErrOp, mpi.ErrMismatch))
					if n, sumErr := mpi.AllreduceValue(c, 1, mpi.Sum); n != 5 {
						err = errors.Join(err, fmt.Errorf("the sum is %d, want 5: %w", n, sumErr))
					}
				}
				return err
			}, opts...)
		}
	}
}

// counter counts its modules that are enabled.
type counter struct{ enabled, ever *atomic.Int32 }

func (k counter) Query(*coll.Comm) (*coll.Module, error) {
	return &coll.Module{
		Enable: func(coll.Table) (coll.Slots, error) {
			k.enabled.Add(1)
			k.ever.Add(1)
			return nil, nil
		},
		Disable: func() { k.enabled.Add(-1) },
	}, nil
}

func TestASubcommIsAssembledOnlyIfUsedAndEndsWithItsModule(t *testing.T) {
	k := counter{new(atomic.Int32), new(atomic.Int32)}
	run(t, 1, onASubcomm, func(world *mpi.Comm) error {
		before, enabled := k.ever.Load(), k.enabled.Load()
		c, err := world.Dup()
		if err != nil {
			return err
		}
		unused := k.ever.Load() - before
		err = errors.Join(sum(c, 1), sum(c, 1))
		used := k.ever.Load() - before
		if err = errors.Join(err, c.Free(), sum(world, 1)); unused != 1 || used != 2 || k.enabled.Load() != enabled+1 {
			return fmt.Errorf("%d tables before use, %d after, and %d more are left; want 1, 2 and the world's 1", unused, used, k.enabled.Load()-enabled)
		}
		return err
	}, mpi.WithComponents(coll.New("counter", func() coll.Component { return k })))
	if n := k.enabled.Load(); n != 0 {
		t.Errorf("%d modules are enabled after Finalize", n)
	}
}

func TestSubcommRefusesBadMembers(t *testing.T) {
	m := iallreduce(func(c *coll.Comm, _ coll.Table, a *coll.Args) {
		var faults error
		for _, members := range [][]int{nil, {1 - c.Rank()}, {0, 1, 1}, {0, 1, 2}, {-1, 0, 1}} {
			_, err := c.Subcomm(members)
			faults = errors.Join(faults, failsSaying(err, "sub-communicator", mpi.ErrRank))
		}
		a.Finish(faults)
	})
	run(t, 2, m, func(c *mpi.Comm) error { return sum(c, 0) })
}

func TestSubcommsNestUnderEveryCheck(t *testing.T) {
	inner := mpi.WithComponents(coll.New("inner", func() coll.Component { return onASubcomm }))
	run(t, 5, twoLevels, func(world *mpi.Comm) error {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		return errors.Join(sum(c, 3), c.Barrier(), sum(world, 1), sum(c, 1000), c.Free())
	}, inner, mpi.WithParam("mpi_check_collectives", "true"), mpi.WithParam("mpi_check_buffers", "true"))
}
