//go:build linux

package sm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// overShm makes goroutine ranks use btl shm, and so sm, which is cheaper than
// processes when there are many.
var overShm = mpi.WithParam("btl", "^inproc,tcp")

func run(t *testing.T, ranks int, body func(*mpi.Comm) error) {
	t.Helper()
	if err := mpi.Run(ranks, body, overShm); err != nil {
		t.Fatal(err)
	}
}

func TestConformanceOverProcesses(t *testing.T) {
	testjob.Run(t, 17, func(c *mpi.Comm) error { return colltest.CheckComm(c, "sm") })
}

// concatenation does not commute: {12, 100} then {3, 10} is {123, 1000}.
type digits struct{ Value, Scale uint64 }

var concatenation = mpi.NewOp(func(in, inout []digits) {
	for i, low := range inout {
		inout[i] = digits{in[i].Value*low.Scale + low.Value, in[i].Scale * low.Scale}
	}
}, false)

func TestReductionsThroughEveryLevelAndManySlots(t *testing.T) {
	for _, tc := range []struct{ ranks, count int }{{2, 20_001}, {3, 50_001}, {9, 70_001}, {66, 1}, {66, 40}, {66, 17_000}} {
		t.Run(fmt.Sprintf("%+v", tc), func(t *testing.T) {
			want := make([]digits, tc.count)
			for i := range want {
				want[i].Scale = 1
				for rank := range tc.ranks {
					want[i] = digits{want[i].Value*31 + uint64(rank+i), want[i].Scale * 31}
				}
			}
			run(t, tc.ranks, func(c *mpi.Comm) error {
				mine, all, atRoot := make([]digits, tc.count), make([]digits, tc.count), make([]digits, tc.count)
				for i := range mine {
					mine[i] = digits{uint64(c.Rank() + i), 31}
				}
				root := c.Size() - 1
				if err := errors.Join(
					c.Allreduce(mpi.Slice(mine), mpi.Slice(all), concatenation),
					c.Reduce(mpi.Slice(mine), mpi.Slice(atRoot), concatenation, root),
					c.Barrier(),
					c.Allreduce(mpi.InPlace, mpi.Slice(mine), concatenation),
				); err != nil {
					return err
				}
				if !slices.Equal(all, want) || !slices.Equal(mine, want) || c.Rank() == root && !slices.Equal(atRoot, want) {
					return errors.New("a result differs from the oracle's")
				}
				return nil
			})
		})
	}
}

func TestSleepingRanksAreWoken(t *testing.T) {
	run(t, 3, func(c *mpi.Comm) error {
		// The root runs ahead until it has no free cell, and then sleeps too.
		for i := range 40 {
			if i%20 == c.Rank() {
				time.Sleep(30 * time.Millisecond)
			}
			value := i * (1 - c.Rank())
			if err := c.Bcast(mpi.Ptr(&value), 0); err != nil || value != i {
				return fmt.Errorf("broadcast %d gave %d, %w", i, value, err)
			}
		}
		return nil
	})
}

func TestFailedCallLeavesTheNextIntact(t *testing.T) {
	panicking := mpi.NewOp(func([]int32, []int32) { panic("no") }, true)
	for name, tc := range map[string]struct {
		call  func(c *mpi.Comm) error
		class error
	}{
		"sizes": {func(c *mpi.Comm) error {
			return c.Allreduce(mpi.InPlace, mpi.Slice(make([]int32, 1+c.Rank()*100_000)), mpi.Sum)
		}, mpi.ErrMismatch},
		"operations": {func(c *mpi.Comm) error {
			if c.Rank() == 1 {
				return c.Barrier()
			}
			return c.Allreduce(mpi.InPlace, mpi.Ptr(new(int32)), mpi.Sum)
		}, mpi.ErrMismatch},
		"panic": {func(c *mpi.Comm) error {
			return c.Allreduce(mpi.InPlace, mpi.Slice(make([]int32, 100_000)), panicking)
		}, mpi.ErrOp},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 3, func(c *mpi.Comm) error {
				if err := tc.call(c); !errors.Is(err, tc.class) {
					return fmt.Errorf("got %w, want %w", err, tc.class)
				}
				if sum, err := mpi.AllreduceValue(c, c.Rank()+1, mpi.Sum); err != nil || sum != 6 {
					return fmt.Errorf("the next call gave %d, %w", sum, err)
				}
				return nil
			})
		})
	}
}

func TestYieldsOnlyTheSlotThatWasForced(t *testing.T) {
	run(t, 2, func(world *mpi.Comm) error {
		c, err := world.Dup(mpi.Info{"coll_tuned_allreduce_algorithm": "ring"})
		if err != nil {
			return err
		}
		got := strings.Join([]string{c.Provider("allreduce"), c.Provider("bcast"), world.Provider("allreduce"), world.Provider("iallreduce")}, " ")
		if want := "tuned sm sm libnbc"; got != want {
			return fmt.Errorf("the providers are %s, want %s", got, want)
		}
		return c.Free()
	})
}

func TestDeclinesWithoutShm(t *testing.T) {
	testjob.Run(t, 2, func(c *mpi.Comm) error {
		if provider := c.Provider("barrier"); provider != "tuned" {
			return fmt.Errorf("%s serves barrier over tcp", provider)
		}
		return nil
	}, "btl=tcp")
}

func TestLargeBlocksWithAndWithoutSingleCopy(t *testing.T) {
	const count = 40_001
	everyOther := datatype.Resized(datatype.For[int](), 0, 16)
	for _, ranks := range []int{2, 3} {
		run(t, ranks, func(c *mpi.Comm) error {
			// With a stride, one rank's buffers cannot be read, and all must fall back.
			for _, stride := range []int{1, 1 + c.Rank()%2, 1} {
				view := func(s []int) mpi.Buffer {
					if stride == 1 {
						return mpi.Slice(s)
					}
					return mpi.View(s, len(s)/2, everyOther)
				}
				send, gathered, exchanged := make([]int, ranks*count*stride), make([]int, ranks*count*stride), make([]int, ranks*count*stride)
				for i := range ranks * count {
					send[i*stride] = c.Rank()<<32 + i
				}
				if err := errors.Join(c.Allgather(view(send[:count*stride]), view(gathered)), c.Alltoall(view(send), view(exchanged))); err != nil {
					return err
				}
				for i := range ranks * count {
					if want := i/count<<32 + i%count; gathered[i*stride] != want || exchanged[i*stride] != want+c.Rank()*count {
						return fmt.Errorf("element %d is wrong with stride %d", i, stride)
					}
				}
			}
			return nil
		})
	}
}
