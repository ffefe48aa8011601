package han_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestConformance(t *testing.T) {
	tunings := map[string][]string{
		"levels":    {"coll_han_gather_threshold=256"},
		"pipelines": append(shortSegments(64), "coll_han_gather_threshold=0", "coll_han_alltoall_threshold=0"),
	}
	for _, letters := range conformancePlacements {
		for name, params := range tunings {
			t.Run(letters+"/"+name, func(t *testing.T) {
				colltest.Suite{Ranks: []int{len(letters)}, SegmentBytes: []int{256}, KeepsInput: true}.Check(t, "han", placed(letters, params...)...)
			})
		}
	}
}

func TestConformanceWithTheDefaults(t *testing.T) {
	colltest.Suite{Ranks: []int{3}, KeepsInput: true}.Check(t, "han", placed("AAB")...)
}

// The trees and the rounds differ with each number of nodes.
func TestAnyNumberOfNodes(t *testing.T) {
	for _, nodes := range nodeCounts {
		letters := "ABCDEFGHIJKLM"[:nodes]
		letters += letters[nodes/2:] + strings.Repeat("B", max(0, 10-2*nodes))
		for _, params := range [][]string{nil, append(shortSegments(40), "coll_han_senders=3")} {
			run(t, letters, func(c *mpi.Comm) error { return allCalls(c, 1, 101) }, params...)
		}
	}
}

func allCalls(c *mpi.Comm, counts ...int) error {
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		for _, n := range counts {
			if err := calls[name].run(c, n); err != nil {
				return fmt.Errorf("%s of %d: %w", name, n, err)
			}
		}
	}
	return c.Barrier()
}

func TestBytesAcrossTheNetworkAreTheLeastPossible(t *testing.T) {
	for _, letters := range bytesPlacements {
		nodes := []int{strings.Count(letters, letters[len(letters)-1:])}
		for letter := 'A'; strings.ContainsRune(letters, letter); letter++ {
			if letter != rune(letters[len(letters)-1]) {
				nodes = append(nodes, strings.Count(letters, string(letter)))
			}
		}
		for name, call := range calls {
			// 64 KiB in all, and then in each block.
			counts := []int{8<<10/len(letters) + 1, 8 << 10}
			if name == "bcast" || name == "reduce" || name == "allreduce" {
				counts = []int{8 << 10, 100_003}
			}
			for _, n := range counts {
				crossed := run(t, letters, func(c *mpi.Comm) error { return call.run(c, n) }).sum("mica_btl_bytes_total", "btl=tcp", "direction=sent")
				if least := 8 * n * call.leastBlocks(nodes, len(letters)); crossed < least || crossed > least*11/10 {
					t.Errorf("%s: %s of %d sent %d bytes across, where %d must cross", letters, name, n, crossed, least)
				}
			}
		}
	}
}

func TestARootThatLeadsNoNodeGathersInPlace(t *testing.T) {
	for _, letters := range []string{"AABB", "ABAB"} {
		run(t, letters, func(c *mpi.Comm) error {
			if r := int64(c.Rank()); r != 3 {
				return c.Gather(mpi.Slice([]int64{10 * r, 10*r + 1}), mpi.Buffer{}, 3)
			}
			got := []int64{6: 30, 31}
			return same(c.Gather(mpi.InPlace, mpi.Slice(got), 3), got, []int64{0, 1, 10, 11, 20, 21, 30, 31})
		}).expectCalls("operation=gather", "component=han", "algorithm=two_level")
	}
}

func TestUnevenNodesReduceInSeveralSegments(t *testing.T) {
	run(t, "AAB", func(c *mpi.Comm) error {
		data, want := make([]int64, 50_000), make([]int64, 50_000)
		for i := range int64(len(data)) {
			data[i], want[i] = int64(c.Rank())+i, 3*i+3
		}
		return same(c.Allreduce(mpi.InPlace, mpi.Slice(data), mpi.Sum), data, want)
	}).expectCalls("operation=allreduce", "component=han", "algorithm=pipeline")
}

func TestOperandsStayInRankOrder(t *testing.T) {
	join := mpi.NewOp(func(in, inout []int64) {
		for i, left := range in {
			for right := inout[i]; right > 0; right /= 10 {
				left *= 10
			}
			inout[i] += left
		}
	}, false)
	for letters, algorithms := range map[string][]string{"ABABA": nil, "AABBC": {"two_level", "pipeline"}} {
		ended := run(t, letters, func(c *mpi.Comm) (err error) {
			for _, n := range []int{1, 20_000} {
				data := slices.Repeat([]int64{int64(c.Rank() + 1)}, n)
				err = cmp.Or(err, same(c.Allreduce(mpi.InPlace, mpi.Slice(data), join), data, slices.Repeat([]int64{12345}, n)))
			}
			return err
		})
		for _, name := range algorithms {
			ended.expectCalls("algorithm=" + name)
		}
	}
}

func TestManyCommunicatorsAndRequestsAtOnce(t *testing.T) {
	const goroutines, outstanding = 8, 60
	run(t, "ABABC", func(world *mpi.Comm) error {
		var group sync.WaitGroup
		failures := make([]error, goroutines)
		for i := range failures {
			c, err := world.Dup()
			if err != nil {
				return err
			}
			group.Go(func() {
				var requests []*mpi.Request
				sums := make([][]int64, outstanding)
				for j := range sums {
					sums[j] = block(c.Rank(), j, 1+j%3*100)
					requests = append(requests, c.Iallreduce(mpi.InPlace, mpi.Slice(sums[j]), mpi.Sum), c.Ibarrier())
				}
				err := cmp.Or(allCalls(c, 3), c.Free(), mpi.WaitAll(requests...))
				for j, got := range sums {
					err = same(err, got, total(world.Size(), j, len(got)))
				}
				failures[i] = err
			})
		}
		group.Wait()
		return errors.Join(failures...)
	}, "coll_han_pipeline_threshold=1024", "coll_han_allreduce_segsize=256")
}

func TestPersistentRequestsStartInAnyOrder(t *testing.T) {
	run(t, "ABAB", func(c *mpi.Comm) error {
		var requests []*mpi.Request
		sums := [][]int64{make([]int64, 1), make([]int64, 2), make([]int64, 10_000)}
		for _, got := range sums {
			request, err := c.AllreduceInit(mpi.Slice(block(c.Rank(), 0, len(got))), mpi.Slice(got), mpi.Sum)
			if err != nil {
				return err
			}
			requests = append(requests, request)
		}
		var err error
		for i := range requests {
			err = cmp.Or(err, requests[(i+c.Rank())%len(requests)].Start())
		}
		err = cmp.Or(err, mpi.WaitAll(requests...))
		for i, got := range sums {
			err = cmp.Or(same(err, got, total(c.Size(), 0, len(got))), requests[i].Free())
		}
		return err
	})
}

// Two members' blocks may differ from the root's counts and still fill the bundle.
func TestCountsThatDifferFromTheRootsFail(t *testing.T) {
	for name, call := range map[string]func(c *mpi.Comm, own mpi.Buffer, all mpi.Blocks) error{
		"gatherv":  func(c *mpi.Comm, own mpi.Buffer, all mpi.Blocks) error { return c.Gatherv(own, all, 0) },
		"scatterv": func(c *mpi.Comm, own mpi.Buffer, all mpi.Blocks) error { return c.Scatterv(all, own, 0) },
	} {
		err := mpi.Run(3, func(c *mpi.Comm) error {
			return call(c, mpi.Slice(make([]int64, 1+c.Rank())), mpi.Slice(make([]int64, 6)).Blocks([]int{1, 3, 2}, nil))
		}, placed("ABB")...)
		if err == nil || !strings.Contains(err.Error(), "the block of rank 1 has") {
			t.Errorf("%s: got %v, want the rank whose count differs", name, err)
		}
	}
}

// The ranks choose different methods, whose messages never meet.
func TestSizesOnBothSidesOfAThresholdFail(t *testing.T) {
	var jobs sync.WaitGroup
	for _, name := range []string{"allreduce", "allgather", "alltoall", "reduce_scatter_block"} {
		for _, tc := range []struct {
			usual, odd int
			warm       bool
		}{{1, 5000, false}, {5000, 1, false}, {1, 5000, true}, {5000, 1, true}} {
			jobs.Go(func() {
				err := mpi.Run(4, func(c *mpi.Comm) error {
					n := tc.usual
					if c.Rank() == 2 {
						n = tc.odd
					}
					if tc.warm {
						if err := c.Barrier(); err != nil {
							return err
						}
					}
					return calls[name].run(c, n)
				}, placed("AABB", "coll_han_pipeline_threshold=1024")...)
				if !errors.Is(err, mpi.ErrMismatch) && !errors.Is(err, mpi.ErrTruncate) {
					t.Errorf("%s, %+v: got %v, want a mismatch", name, tc, err)
				}
			})
		}
	}
	jobs.Wait()
}

// One end awaits a block that goes straight, while the other has put it in the bundle.
func TestCountsOnBothSidesOfTheThresholdFail(t *testing.T) {
	const large = 100_000
	for _, tc := range []struct{ odd, own, atRoot int }{{2, 0, large}, {2, 1, large}, {2, large, 0}, {2, large, 1}, {1, 0, large}, {1, large, 0}} {
		for _, gathers := range []bool{true, false} {
			run(t, "ABB", func(c *mpi.Comm) error {
				counts, own := []int{1, 1, 1}, make([]int64, 1)
				if counts[tc.odd] = tc.atRoot; c.Rank() == tc.odd {
					own = make([]int64, tc.own)
				}
				all := mpi.Slice(make([]int64, 2+tc.atRoot)).Blocks(counts, nil)
				var err error
				receiver := 0
				if gathers {
					err = c.Gatherv(mpi.Slice(own), all, 0)
				} else {
					err, receiver = c.Scatterv(all, mpi.Slice(own), 0), tc.odd
				}
				if c.Rank() == receiver && !errors.Is(err, mpi.ErrMismatch) && !errors.Is(err, mpi.ErrTruncate) {
					t.Errorf("%+v, gathers %v: got %v, want a mismatch", tc, gathers, err)
				}
				return c.Barrier()
			})
		}
	}
}

func TestTheLongestSegmentHoldsTheWholeCall(t *testing.T) {
	run(t, "AAB", func(c *mpi.Comm) error { return allCalls(c, 5) }, shortSegments(math.MaxInt)...)
}

func TestARankThatFailsFreesTheOthers(t *testing.T) {
	gone := errors.New("this rank is gone")
	for name, call := range calls {
		for _, n := range []int{1, 10_000} {
			for _, warm := range []bool{false, true} {
				err := mpi.Run(5, func(c *mpi.Comm) error {
					if warm {
						if err := call.run(c, n); err != nil {
							return err
						}
					}
					if c.Rank() == n%3 {
						return gone
					}
					if err := cmp.Or(call.run(c, n), c.Barrier()); err == nil {
						t.Errorf("%s and a barrier succeeded without rank %d", name, n%3)
					}
					return nil
				}, placed("ABABA")...)
				if !errors.Is(err, gone) {
					t.Errorf("%s: got %v, want the rank's error", name, err)
				}
			}
		}
	}
}
