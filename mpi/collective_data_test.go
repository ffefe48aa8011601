package mpi_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// underEveryProvider is inEveryForm by default, and with adapt on top.
func underEveryProvider(t *testing.T, ranks int, body func(c *mpi.Comm, f form) error) {
	t.Helper()
	inEveryForm(t, ranks, body)
	t.Run("adapt", func(t *testing.T) { inEveryForm(t, ranks, body, mpi.WithParam("coll_adapt_priority", "100")) })
}

// underEveryAlgorithm runs body on a communicator for each value, from 1 to the
// first that is refused, of each parameter that forces an algorithm of op. The
// segments end within an element.
func underEveryAlgorithm(t *testing.T, ranks int, op string, body func(c *mpi.Comm, f form) error) {
	t.Helper()
	const segmentBytes = "100001"
	for _, tc := range []struct {
		param string
		form  form
		also  mpi.Info
	}{
		{"coll_tuned_" + op + "_algorithm", "blocking", mpi.Info{"coll_tuned_" + op + "_algorithm_segmentsize": segmentBytes}},
		{"coll_libnbc_i" + op + "_algorithm", "nonblocking", nil},
		{"coll_libnbc_i" + op + "_algorithm", "persistent", nil},
		{"coll_adapt_" + op + "_algorithm", "nonblocking", mpi.Info{"coll_adapt_priority": "100", "coll_adapt_bcast_segment_size": segmentBytes}},
	} {
		if strings.HasPrefix(tc.param, "coll_adapt") && op != "bcast" || strings.HasPrefix(tc.param, "coll_libnbc") && op == "reduce_scatter_block" {
			continue
		}
		t.Run(fmt.Sprint(tc.param, "_", tc.form), func(t *testing.T) {
			runGoroutines(t, ranks, func(world *mpi.Comm) error {
				for number := 1; ; number++ {
					c, err := world.Dup(mpi.Info{tc.param: strconv.Itoa(number)}, tc.also)
					if number > 2 && errors.Is(err, mpi.ErrArg) {
						return nil
					}
					if err == nil {
						err = errors.Join(body(c, tc.form), c.Free())
					}
					if err != nil {
						return fmt.Errorf("algorithm %d: %w", number, err)
					}
				}
			}, mpi.WithLogger(slog.New(slog.DiscardHandler))) // not every algorithm has a use for the segment size
		})
	}
}

func TestEqualSignaturesOfDifferentTypes(t *testing.T) {
	n := effort(300_000, 26_000)
	sent, want := counting(0, n), unwritten(2*n)
	for i := range n {
		want[2*i] = int32(i)
	}
	everyOther := datatype.Vector(n, 1, 2, datatype.For[int32]())
	bcast := func(c *mpi.Comm, f form) error {
		if c.Rank() == 2 {
			return f.call(c, "Bcast", mpi.Slice(sent), 2)
		}
		got := unwritten(2 * n)
		return f.gives(got, want, c, "Bcast", mpi.View(got, 1, everyOther), 2)
	}
	underEveryProvider(t, 5, bcast)
	underEveryAlgorithm(t, 5, "bcast", bcast)
}

func TestRankOrderOfAnOperatorThatDoesNotCommute(t *testing.T) {
	type digits struct{ V, P int32 }
	join := mpi.NewOp(func(in, inout []digits) {
		for i, a := range in {
			inout[i] = digits{a.V*inout[i].P + inout[i].V, a.P * inout[i].P}
		}
	}, false)
	prefixes := []digits{{1, 10}, {12, 100}, {123, 1000}, {1234, 10_000}, {12345, 100_000}}
	for op, name := range map[string]string{"allreduce": "Allreduce", "reduce_scatter_block": "ReduceScatterBlock", "scan": "Scan", "reduce": "Reduce"} {
		reduction := func(c *mpi.Comm, f form) (err error) {
			for _, n := range []int{1, effort(9001, 301)} {
				count, want, root := 5*n, prefixes[4], []any(nil)
				switch name {
				case "ReduceScatterBlock":
					count = n
				case "Scan":
					want = prefixes[c.Rank()]
				case "Reduce":
					count, root = map[int]int{3: count}[c.Rank()], []any{3}
				}
				send, got := slices.Repeat([]digits{{int32(c.Rank() + 1), 10}}, 5*n), make([]digits, count)
				args := append([]any{mpi.Slice(send), mpi.Slice(got), join}, root...)
				err = errors.Join(err, f.call(c, name, args...), firstDifference(got, slices.Repeat([]digits{want}, count)))
			}
			return err
		}
		t.Run(name, func(t *testing.T) {
			underEveryProvider(t, 5, reduction)
			underEveryAlgorithm(t, 5, op, reduction)
		})
	}
}

func reducesTo[T comparable](c *mpi.Comm, f form, mine, want T) error {
	got := slices.Repeat([]T{mine}, 67)
	return errors.Join(f.call(c, "Allreduce", mpi.InPlace, mpi.Slice(got), mpi.Sum), firstDifference(got, slices.Repeat([]T{want}, 67)))
}

func TestSumsWrap(t *testing.T) {
	inEveryForm(t, 2, func(c *mpi.Comm, f form) error {
		return errors.Join(reducesTo[int8](c, f, 100, -56), reducesTo[uint8](c, f, 200, 144), reducesTo[int16](c, f, 20000, -25536))
	})
}

func TestRanksAgreeOnEveryBit(t *testing.T) {
	inEveryForm(t, 4, func(c *mpi.Comm, f form) error {
		otherNaN := math.Float64frombits(math.Float64bits(math.NaN()) + 2)
		for _, tc := range []struct {
			op     *mpi.Op
			inputs [4]float64
			isNaN  bool
		}{
			{mpi.Min, [4]float64{1, math.NaN(), 3, 4}, true},
			{mpi.Sum, [4]float64{otherNaN, math.NaN(), 3, 4}, true},
			{mpi.Max, [4]float64{0, math.Copysign(0, -1), 0, math.Copysign(0, -1)}, false},
			{mpi.Sum, [4]float64{1e16, 1, -1e16, 0.1}, false},
		} {
			got, bits := slices.Repeat([]float64{tc.inputs[c.Rank()]}, 67), []uint64{}
			if err := f.call(c, "Allreduce", mpi.InPlace, mpi.Slice(got), tc.op); err != nil {
				return err
			}
			for _, v := range got {
				if bits = append(bits, math.Float64bits(v)); math.IsNaN(v) != tc.isNaN {
					return fmt.Errorf("%v of %v gave %v", tc.op, tc.inputs, v)
				}
			}
			first, err := mpi.BcastSlice(c, bits, 0)
			if err = errors.Join(err, firstDifference(bits, first)); err != nil {
				return fmt.Errorf("%v of %v: %w", tc.op, tc.inputs, err)
			}
		}
		return nil
	})
}

func twoWaysToSayNothing(c *mpi.Comm, f form) error {
	nothing, seven := mpi.Slice([]int32{}), unwritten(1)
	counts := make([]int, 3)
	if c.Rank() == 0 {
		nothing, seven[0], counts[1] = mpi.View([]int32{1}, 5, datatype.Contiguous(0, datatype.For[int32]())), 7, 5
	}
	return errors.Join(
		f.call(c, "Bcast", nothing, 0),
		f.call(c, "Alltoallv", nothing.Blocks(counts, nil), noBuffer.Blocks(make([]int, 3), nil)),
		f.call(c, "Alltoallw", []mpi.Buffer{{}, nothing, {}}, make([]mpi.Buffer, 3)),
		f.call(c, "Allgather", nothing, nothing),
		f.call(c, "Allreduce", nothing, noBuffer, mpi.Sum),
		f.gives(seven, []int32{7}, c, "Bcast", mpi.Slice(seven), 0),
	)
}

func TestTwoWaysToSayNothing(t *testing.T) { underEveryProvider(t, 3, twoWaysToSayNothing) }

func TestUnevenBlocksInPlace(t *testing.T) {
	inEveryForm(t, 3, func(c *mpi.Comm, f form) error {
		r, counts, displs := c.Rank(), []int{2, 0, 3}, []int{5, 0, 1}
		gathered := unwritten(8)
		copy(gathered[displs[r]:], counting(10*r, counts[r]))
		swapped := perRank(3, func(j int) []int32 { return slices.Repeat(counting(10*r+j, 1), r+j) })
		want := perRank(3, func(j int) []int32 { return slices.Repeat(counting(10*j+r, 1), r+j) })
		return errors.Join(
			f.gives(gathered, []int32{-1, 20, 21, 22, -1, 0, 1, -1}, c, "Allgatherv", mpi.InPlace, mpi.Slice(gathered).Blocks(counts, displs)),
			f.gives(swapped, want, c, "Alltoallv", mpi.InPlace.Blocks(nil, nil), mpi.Slice(swapped).Blocks([]int{r, r + 1, r + 2}, nil)),
		)
	})
}

// everyNeighborOperation sends 10×rank plus the block's number. want is what the
// alltoalls receive; the allgathers send only block 0.
func everyNeighborOperation(c *mpi.Comm, f form, want []int32) error {
	sources, dests, err := c.Neighbors()
	send, out, in := counting(10*c.Rank(), len(dests)), slices.Repeat([]int{1}, len(dests)), slices.Repeat([]int{1}, len(sources))
	gathered := perRank(len(want), func(i int) []int32 { return []int32{min(want[i], want[i]/10*10)} })
	got := make([]int32, len(sources))
	try := func(want []int32, name string, args ...any) {
		copy(got, unwritten(len(got)))
		err = errors.Join(err, f.gives(got, want, c, name, args...))
	}
	try(gathered, "NeighborAllgather", mpi.Slice(counting(10*c.Rank(), 1)), mpi.Slice(got))
	try(gathered, "NeighborAllgatherv", mpi.Slice(counting(10*c.Rank(), 1)), mpi.Slice(got).Blocks(in, nil))
	try(want, "NeighborAlltoall", mpi.Slice(send), mpi.Slice(got))
	try(want, "NeighborAlltoallv", mpi.Slice(send).Blocks(out, nil), mpi.Slice(got).Blocks(in, nil))
	try(want, "NeighborAlltoallw", cutUp(send, out), cutUp(got, in))
	return err
}

func everyTopology(c *mpi.Comm, f form) error {
	r := c.Rank()
	torus, torusErr := c.CartCreate([]int{2, 1}, []bool{true, true})
	line, lineErr := c.CartCreate([]int{2}, nil)
	graph, graphErr := c.GraphCreate([][]int{{1, 0, 1}, {0, 0}})
	oneWay, oneWayErr := c.DistGraphCreateAdjacent([][]int{nil, {0, mpi.ProcNull, 0}}[r], [][]int{{1, 1}, nil}[r])
	if err := errors.Join(torusErr, lineErr, graphErr, oneWayErr); err != nil {
		return err
	}
	// With two copies of one neighbor, only the right pairing makes the sizes fit.
	sizes, got := []int{1, 2, 3, 4}, unwritten(10)
	return errors.Join(
		everyNeighborOperation(torus.Comm, f, [][]int32{{11, 10, 3, 2}, {1, 0, 13, 12}}[r]),
		everyNeighborOperation(line.Comm, f, [][]int32{{-1, 10}, {1, -1}}[r]),
		everyNeighborOperation(graph, f, [][]int32{{10, 1, 11}, {0, 2}}[r]),
		everyNeighborOperation(oneWay, f, [][]int32{nil, {0, -1, 1}}[r]),
		f.gives(got, []int32{1, 2, 0, 6, 7, 8, 9, 3, 4, 5}, torus.Comm, "NeighborAlltoallw", cutUp(counting(0, 10), sizes), cutUp(got, []int{2, 1, 4, 3})),
	)
}

func TestNeighborsPairUp(t *testing.T) { inEveryForm(t, 2, everyTopology) }

func TestBytesMatchAnyType(t *testing.T) {
	inEveryForm(t, 2, bytesMatchAnyType)
}

func bytesMatchAnyType(c *mpi.Comm, f form) error {
	got := unwritten(2)
	return f.gives(got, []int32{0, 0x01010101}, c, "Allgather", mpi.Slice(slices.Repeat([]byte{byte(c.Rank())}, 4)), mpi.Slice(got))
}
