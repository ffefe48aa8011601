package adapt_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestConformance(t *testing.T) {
	t.Run("defaults", func(t *testing.T) {
		if testing.Short() {
			t.Skip("the default segments take megabytes")
		}
		colltest.Suite{Ranks: []int{3}, SegmentBytes: []int{163740, 256 << 10}}.Check(t, "adapt", with("")...)
	})

	suite := colltest.Suite{Operations: []coll.Operation{coll.Bcast, coll.Reduce}, Ranks: []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17}, SegmentBytes: []int{50}}
	fewerRanks := []int{2, 5, 9}
	if testing.Short() {
		suite.Ranks, fewerRanks = []int{2, 6}, []int{5}
	}
	// The settings have no bearing on placement.
	check := func(t *testing.T, settings string) {
		oneNode := mpi.WithNodes(make([]int, slices.Max(suite.Ranks))...)
		suite.Check(t, "adapt", append(with("*_segment_size=50 "+settings), oneNode)...)
	}
	for _, tree := range trees {
		t.Run(tree, func(t *testing.T) { check(t, "*_algorithm="+tree) })
	}
	suite.Ranks = fewerRanks
	for _, settings := range []string{
		starved, starved + " *_algorithm=linear *_synchronous_send=false", "*_segment_size=0", "*_segment_size=7",
		"*_max_send_requests=1 *_max_recv_requests=1", "*_max_send_requests=100 context_free_list_max=3",
	} {
		t.Run(settings, func(t *testing.T) { check(t, settings) })
	}
}

func slotsOf(c *mpi.Comm) (slots []string) {
	for op := range coll.Operations() {
		for _, form := range []coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent} {
			if c.Provider(op.Slot(form)) == "adapt" {
				slots = append(slots, op.Slot(form))
			}
		}
	}
	return slots
}

func TestInfoGivesOneIntracommunicatorFourSlots(t *testing.T) {
	raised := mpi.Info{"coll_adapt_priority": "100"}
	err := mpi.Run(2, func(world *mpi.Comm) error {
		dup, err := world.Dup(raised)
		if err != nil {
			return err
		}
		alone, err := world.Split(world.Rank(), 0)
		if err != nil {
			return err
		}
		inter, err := alone.IntercommCreate(0, world, 1-world.Rank(), 0)
		if err != nil {
			return err
		}
		if inter, err = inter.Dup(raised); err != nil {
			return err
		}
		if !slices.Equal(slotsOf(dup), []string{"bcast", "ibcast", "reduce", "ireduce"}) || slotsOf(world) != nil || slotsOf(inter) != nil {
			return fmt.Errorf("adapt serves %v on the Dup, %v on the world and %v on an intercommunicator",
				slotsOf(dup), slotsOf(world), slotsOf(inter))
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestEqualSignaturesInDifferentTypes(t *testing.T) {
	const n, root = 300000, 2
	want := ramp(2*n, -1, 0)
	for i := range n {
		want[2*i] = int32(i)
	}
	for _, tree := range trees {
		runRanks(t, 5, "bcast_segment_size=100001 bcast_algorithm="+tree, func(c *mpi.Comm) error {
			if c.Rank() == root {
				return wait(c.Ibcast(mpi.Slice(ramp(n, 0, 1)), root))
			}
			s := ramp(2*n, -1, 0)
			err := wait(c.Ibcast(mpi.View(s, 1, datatype.Vector(n, 1, 2, datatype.For[int32]())), root))
			return cmp.Or(err, same(s, want))
		})
	}
}

func TestNonCommutativeReduceIsHandedDown(t *testing.T) {
	type digits struct{ V, P int64 }
	concatenate := mpi.NewOp(func(in, inout []digits) {
		for i, b := range inout {
			inout[i] = digits{in[i].V*b.P + b.V, in[i].P * b.P}
		}
	}, false)
	var log journal
	runRanks(t, 5, "verbose=60", func(c *mpi.Comm) error {
		mine, got := digits{int64(c.Rank() + 1), 10}, make([]digits, 2)
		err := cmp.Or(c.Reduce(mpi.Ptr(&mine), mpi.Ptr(&got[0]), concatenate, 3),
			wait(c.Ireduce(mpi.Ptr(&mine), mpi.Ptr(&got[1]), concatenate, 3)))
		if err != nil || c.Rank() != 3 {
			return err
		}
		return same(got, []digits{{12345, 1e5}, {12345, 1e5}})
	}, log.option())
	if ran := log.values("finished", "operation"); ran != "" {
		t.Errorf("adapt itself ran %s", ran)
	}
}

func TestTwoWaysToSayNothing(t *testing.T) {
	runRanks(t, 3, "", func(c *mpi.Comm) error {
		nothing, value := mpi.Slice([]int32{}), int32(-1)
		if c.Rank() == 0 {
			nothing, value = mpi.View([]int32{}, 5, datatype.Contiguous(0, datatype.For[int32]())), 7
		}
		return cmp.Or(wait(c.Ibcast(nothing, 0)), c.Bcast(mpi.Ptr(&value), 0), same([]int32{value}, []int32{7}))
	})
}

func TestRanksThatDisagreeOnTheSizeGetAnError(t *testing.T) {
	for _, counts := range [][2]int{{0, 4}, {4, 0}, {4, 8}, {8, 4}, {5, 6}} {
		for _, call := range []func(*mpi.Comm, []int32) error{
			func(c *mpi.Comm, s []int32) error { return c.Bcast(mpi.Slice(s), 0) },
			func(c *mpi.Comm, s []int32) error {
				return c.Reduce(mpi.Slice(slices.Clone(s)), mpi.Slice(s), mpi.Sum, 0)
			},
		} {
			err := mpi.Run(2, func(c *mpi.Comm) error {
				return call(c, make([]int32, counts[c.Rank()]))
			}, with("*_segment_size=16")...)
			if !errors.Is(err, mpi.ErrTruncate) && !errors.Is(err, mpi.ErrMismatch) {
				t.Errorf("counts %v: got %v, want a size error", counts, err)
			}
		}
	}
}

func TestAFailedReduceReturnsWhatItHeld(t *testing.T) {
	panicky := mpi.NewOp(func(in, _ []int32) {
		if in[0] > 20 {
			panic("too big")
		}
	}, true)
	var log journal
	runRanks(t, 4, "verbose=60 *_segment_size=16 *_algorithm=linear inbuf_free_list_max=3", func(c *mpi.Comm) error {
		got := make([]int32, 100)
		err := c.Reduce(mpi.Slice(ramp(100, 0, 1)), mpi.Slice(got), panicky, 0)
		if c.Rank() == 0 && !errors.Is(err, mpi.ErrOp) {
			return fmt.Errorf("got %w, want ErrOp", err)
		}
		// One segment from each of three children needs every inbuf.
		if err := c.Reduce(mpi.Slice(ramp(3, 0, 1)), mpi.Slice(got[:3]), mpi.Sum, 0); err != nil || c.Rank() != 0 {
			return err
		}
		return same(got, ramp(3, 0, 4))
	}, log.option())
	for _, call := range log.records["finished"] {
		if call["bytes"] == "12" && call["stalls"] != "0" {
			t.Errorf("the next reduce stalled: %v", call)
		}
	}
}

func TestRepeatedBlockingCallsAllocateNothing(t *testing.T) {
	const warmUp, runs = 50, 200
	runRanks(t, 3, "*_segment_size=256", func(c *mpi.Comm) (err error) {
		send, recv := mpi.Slice(make([]float64, 100)), mpi.Slice(make([]float64, 100))
		both := func() { err = cmp.Or(err, c.Bcast(send, 1), c.Reduce(send, recv, mpi.Sum, 2)) }
		for range warmUp {
			both()
		}
		if c.Rank() > 0 {
			for range runs + 1 {
				both()
			}
		} else if allocs := testing.AllocsPerRun(runs, both); allocs > 0 {
			t.Errorf("%v allocations for a Bcast and a Reduce", allocs)
		}
		return err
	})
}

func BenchmarkSegments(b *testing.B) {
	for _, op := range []string{"bcast", "reduce"} {
		for _, segment := range []string{"0", "32k", "128k", "256k", "1m"} {
			b.Run(op+"/"+segment, func(b *testing.B) {
				const ranks, bytes = 4, 8 << 20
				b.SetBytes(bytes)
				runRanks(b, ranks, "*_segment_size="+segment, func(c *mpi.Comm) (err error) {
					send, recv := mpi.Slice(ramp(bytes/4, 0, 1)), mpi.Slice(ramp(bytes/4, 0, 1))
					for i := 0; i < b.N && err == nil; i++ {
						if op == "bcast" {
							err = c.Bcast(send, i%ranks)
						} else {
							err = c.Reduce(send, recv, mpi.Sum, i%ranks)
						}
					}
					return err
				})
			})
		}
	}
}
