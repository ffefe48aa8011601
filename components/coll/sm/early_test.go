//go:build linux

package sm_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestEarlyCallsGiveTheBitsOfLaterOnes(t *testing.T) {
	for _, ranks := range []int{2, 7, 11, 66} {
		run(t, ranks, func(world *mpi.Comm) error {
			c, err := world.Dup()
			if err != nil {
				return err
			}
			// Every order of these operands rounds differently.
			mine := math.Pow(-1.7, float64(c.Rank()%23)) / 3
			var first float64
			for call := range 20 {
				var all, atRoot float64
				root := call % ranks
				if err := errors.Join(c.Allreduce(mpi.Ptr(&mine), mpi.Ptr(&all), mpi.Sum), c.Reduce(mpi.Ptr(&mine), mpi.Ptr(&atRoot), mpi.Sum, root)); err != nil {
					return err
				}
				if call == 0 {
					first = all
				}
				if all != first || c.Rank() == root && atRoot != first {
					return fmt.Errorf("round %d gave %v and %v, but the first gave %v", call, all, atRoot, first)
				}
			}
			return nil
		})
	}
}

func TestAShortLivedCommunicatorMapsNothing(t *testing.T) {
	testjob.Run(t, 3, func(world *mpi.Comm) error {
		segments := func() int {
			maps, _ := os.ReadFile("/proc/self/maps")
			return strings.Count(string(maps), "memfd:")
		}
		c, err := world.Dup()
		if err != nil {
			return err
		}
		// The transport's own segments are mapped first.
		err = world.Alltoallv(mpi.Slice(make([]int, 3)).Blocks([]int{1, 1, 1}, nil), mpi.Slice(make([]int, 3)).Blocks([]int{1, 1, 1}, nil))
		before := segments()
		for range 16 {
			err = errors.Join(err, c.Barrier(), c.Bcast(mpi.Ptr(new(int)), 1))
		}
		early := segments()
		if err = errors.Join(err, c.Barrier()); early != before || segments() != before+1 {
			return fmt.Errorf("%d segments at first, %d after 32 calls and %d after 33; want one more only then", before, early, segments())
		}
		return err
	})
}

func TestEarlyCallsThatDifferFail(t *testing.T) {
	for _, count := range []int{2, 100_000} {
		for odd := range 3 {
			run(t, 3, func(world *mpi.Comm) error {
				c, err := world.Dup()
				if err != nil {
					return err
				}
				data := make([]int32, 1)
				if c.Rank() == odd {
					data = make([]int32, count)
				}
				if err := c.Bcast(mpi.Slice(data), 1); !errors.Is(err, mpi.ErrMismatch) {
					return fmt.Errorf("want ErrMismatch, got: %w", err)
				}
				return c.Allreduce(mpi.InPlace, mpi.Slice(make([]int32, 1000)), mpi.Sum)
			})
		}
	}
}
