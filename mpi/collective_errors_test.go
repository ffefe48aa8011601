package mpi_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// failsSaying checks an error's class, and that it has each of the phrases.
func failsSaying(err, class error, phrases ...string) error {
	if wrong := hasClass(err, class); wrong != nil {
		return wrong
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			return fmt.Errorf("the error %q does not say %q", err.Error(), phrase)
		}
	}
	return nil
}

func sumsToSize(c *mpi.Comm) error {
	sum, err := mpi.AllreduceValue(c, 1, mpi.Sum)
	return errors.Join(err, equal("the sum", sum, max(c.RemoteSize(), c.Size())))
}

type refusal struct {
	class error
	comm  *mpi.Comm
	name  string
	args  []any
}

// refusals are for rank 0 of 2. safety are those that mpi_param_check cannot lift.
func refusals(world, inter, ring, freed *mpi.Comm) (safety, meaning []refusal) {
	row := func(class error, c *mpi.Comm, name string, args ...any) refusal { return refusal{class, c, name, args} }
	fresh := func(n int) mpi.Buffer { return mpi.Slice(make([]int32, n)) }
	one, two, four, other := fresh(1), fresh(2), fresh(4), fresh(4)
	ones, inPlace, nilOp := []int{1, 1}, mpi.InPlace, (*mpi.Op)(nil)
	good, pair := other.Blocks(ones, nil), []mpi.Buffer{fresh(1), fresh(1)}
	strided := mpi.View(make([]int32, 4), 1, datatype.Vector(2, 1, 2, datatype.For[int32]()))
	return []refusal{
			row(mpi.ErrComm, nil, "Barrier"),
			row(mpi.ErrComm, new(mpi.Comm), "Bcast", one, 0),
			row(mpi.ErrComm, freed, "Allreduce", inPlace, one, mpi.Sum),
			row(mpi.ErrComm, inter, "Scan", four, other, mpi.Sum),
			row(mpi.ErrComm, inter, "Exscan", four, other, mpi.Sum),
			row(mpi.ErrComm, inter, "NeighborAlltoall", four, other),
			row(mpi.ErrTopology, world, "NeighborAllgather", one, two),
			row(mpi.ErrTopology, world, "NeighborAllgatherv", one, good),
			row(mpi.ErrTopology, world, "NeighborAlltoallv", good, good),
			row(mpi.ErrTopology, world, "NeighborAlltoallw", pair, pair),

			row(mpi.ErrRoot, world, "Bcast", one, 2),
			row(mpi.ErrRoot, world, "Gather", one, two, -1),
			row(mpi.ErrRoot, world, "Scatter", two, one, mpi.Root),
			row(mpi.ErrRoot, world, "Reduce", four, other, mpi.Sum, mpi.ProcNull),
			row(mpi.ErrRoot, inter, "Gatherv", one, good, 1),

			row(mpi.ErrArg, world, "Bcast", inPlace, 0),
			row(mpi.ErrArg, world, "Allreduce", one, inPlace, mpi.Sum),
			row(mpi.ErrArg, world, "Exscan", inPlace, inPlace, mpi.Sum),
			row(mpi.ErrArg, world, "Allgatherv", one, inPlace.Blocks(nil, nil)),
			row(mpi.ErrArg, world, "Alltoallw", pair, []mpi.Buffer{inPlace}),
			row(mpi.ErrArg, world, "Alltoallw", []mpi.Buffer{inPlace, one}, pair),
			row(mpi.ErrArg, world, "Gather", inPlace, two, 1),
			row(mpi.ErrArg, world, "Reduce", inPlace, two, mpi.Sum, 1),
			row(mpi.ErrArg, world, "Scatter", inPlace, one, 0),
			row(mpi.ErrArg, world, "Scatter", two, inPlace, 1),
			row(mpi.ErrArg, inter, "Allreduce", inPlace, one, mpi.Sum),
			row(mpi.ErrArg, inter, "Allgather", inPlace, one),
			row(mpi.ErrArg, inter, "Alltoallw", []mpi.Buffer{inPlace}, pair[:1]),
			row(mpi.ErrArg, ring, "NeighborAlltoall", inPlace, two),
			row(mpi.ErrArg, ring, "NeighborAlltoallv", inPlace.Blocks(nil, nil), good),
			row(mpi.ErrArg, world, "Gatherv", one, four.Blocks([]int{1}, nil), 0),
			row(mpi.ErrArg, world, "Alltoallw", pair[:1], pair),
			row(mpi.ErrArg, world, "ReduceScatter", two, one, []int{2}, mpi.Sum),
			row(mpi.ErrArg, ring, "NeighborAlltoallw", pair, pair[:1]),

			row(mpi.ErrCount, world, "Scatterv", four.Blocks([]int{1, -1}, nil), one, 0),
			row(mpi.ErrCount, world, "ReduceScatter", two, one, []int{-1, 3}, mpi.Sum),
			row(mpi.ErrCount, world, "ReduceScatter", two, one, []int{1, math.MaxInt}, mpi.Sum),
			row(mpi.ErrCount, world, "ReduceScatter", four, one, ones, mpi.Sum),
			row(mpi.ErrCount, world, "Allgather", one, fresh(3)),
			row(mpi.ErrCount, world, "Alltoall", fresh(3), two),
			row(mpi.ErrCount, world, "ReduceScatterBlock", inPlace, fresh(3), mpi.Sum),
			row(mpi.ErrCount, ring, "NeighborAllgather", one, fresh(3)),
			row(mpi.ErrCount, world, "Gather", one, four, 0),
			row(mpi.ErrCount, world, "Allreduce", two, four, mpi.Sum),
			row(mpi.ErrTruncate, world, "Allreduce", four, two, mpi.Sum),
			row(mpi.ErrTruncate, world, "Scatter", four, one, 0),
			row(mpi.ErrTruncate, world, "Allgatherv", two, good),
			row(mpi.ErrTruncate, world, "Alltoallv", four.Blocks([]int{2, 1}, nil), good),

			row(mpi.ErrBuffer, world, "Allgatherv", one, four.Blocks(ones, []int{0})),
			row(mpi.ErrBuffer, world, "Allgatherv", one, four.Blocks(ones, []int{0, 4})),
			row(mpi.ErrBuffer, world, "Bcast", mpi.View(make([]int32, 2), 3, datatype.For[int32]()), 0),
			row(mpi.ErrType, world, "Bcast", mpi.Slice([]string{"text"}), 0),
			row(mpi.ErrType, world, "Allgather", mpi.View(make([]int32, 1), 1, nil), two),
			row(mpi.ErrOp, world, "Allreduce", four, other, nilOp),
			row(mpi.ErrOp, world, "Reduce", mpi.Slice([]float64{1}), noBuffer, mpi.Band, 1),
		}, []refusal{
			row(mpi.ErrType, world, "Allreduce", mpi.Slice([]float32{1}), one, mpi.Sum),
			row(mpi.ErrType, world, "Gather", mpi.Slice([]float32{1}), two, 0),
			row(mpi.ErrBuffer, world, "Allreduce", four.Sub(0, 2), four.Sub(1, 2), mpi.Sum),
			row(mpi.ErrBuffer, world, "Allgather", two.Sub(0, 1), two),
			row(mpi.ErrBuffer, world, "Scatterv", good, other.Sub(1, 1), 0),
			row(mpi.ErrBuffer, world, "Alltoallv", other.Blocks(ones, []int{3, 0}), good),
			row(mpi.ErrBuffer, inter, "Allreduce", strided, strided, mpi.Sum),
			row(mpi.ErrBuffer, ring, "NeighborAlltoall", two, two),
			row(mpi.ErrBuffer, ring, "NeighborAlltoallw", pair, []mpi.Buffer{one, pair[0]}),
		}
}

// Only rank 0 makes the bad calls, so the communicators work afterwards only if
// those sent nothing and used no sequence number, under mpi_check_collectives too.
func TestCollectivesRefuseBadArguments(t *testing.T) {
	for _, paramCheck := range []bool{true, false} {
		inEveryForm(t, 2, func(world *mpi.Comm, f form) error {
			inter, interErr := splitInter(world, 1)
			ring, ringErr := world.CartCreate([]int{2}, []bool{true})
			freed, dupErr := world.Dup()
			if err := errors.Join(interErr, ringErr, dupErr, freed.Free()); err != nil {
				return err
			}
			rows, meaning := refusals(world, inter, ring.Comm, freed)
			if paramCheck {
				rows = append(rows, meaning...)
			}
			for i, row := range rows {
				if world.Rank() != 0 {
					break
				}
				if err := failsSaying(f.call(row.comm, row.name, row.args...), row.class, "mpi: "+f.method(row.name)); err != nil {
					return fmt.Errorf("row %d, %s: %w", i, row.name, err)
				}
			}
			return errors.Join(sumsToSize(world), sumsToSize(inter), sumsToSize(ring.Comm))
		}, mpi.WithParam("mpi_param_check", fmt.Sprint(paramCheck)), mpi.WithParam("mpi_check_collectives", fmt.Sprint(!paramCheck)))
	}
}

func TestCollectiveRequestErrors(t *testing.T) {
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		bad := c.Ibcast(int32s(1), 7)
		err := errors.Join(
			failsSaying(bad.Err(), mpi.ErrRoot, fmt.Sprintf("mpi: Ibcast on rank %d: root 7 is outside [0, 2)", c.Rank())),
			hasClass(errorOf(bad.Wait()), mpi.ErrRoot), hasClass(bad.Start(), mpi.ErrRequest))
		r, initErr := c.BarrierInit()
		if c.Rank() == 1 {
			return errors.Join(err, initErr, errorOf(c.Recv(noBuffer, 0, 0)), r.Start(), errorOf(r.Wait()))
		}
		return errors.Join(err, initErr, r.Start(), hasClass(r.Start(), mpi.ErrRequest), hasClass(r.Cancel(), mpi.ErrRequest),
			hasClass(r.Free(), mpi.ErrRequest), c.Send(noBuffer, 1, 0), errorOf(r.Wait()), r.Free())
	})
}

func TestOverlapsAreFoundExactly(t *testing.T) {
	const degree, room = 5, 24
	runGoroutines(t, 1, func(world *mpi.Comm) error {
		c, err := world.DistGraphCreateAdjacent(make([]int, degree), make([]int, degree))
		if err != nil {
			return err
		}
		t.Run("random", rapid.MakeCheck(func(t *rapid.T) {
			draw := func(limit int) []int { return rapid.SliceOfN(rapid.IntRange(0, limit), degree, degree).Draw(t, "ints") }
			counts, from, to := draw(2), draw(room-2), draw(room-2)
			var sent [room]bool
			var want error
			for i, count := range counts {
				copy(sent[from[i]:], slices.Repeat([]bool{true}, count))
			}
			for i, count := range counts {
				if slices.Contains(sent[to[i]:to[i]+count], true) {
					want = mpi.ErrBuffer
				}
			}
			b := mpi.Slice(make([]int32, room))
			if err := c.NeighborAlltoallv(b.Blocks(counts, from), b.Blocks(counts, to)); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		}))
		return nil
	})
}

func TestPanickingOperatorFailsItsCall(t *testing.T) {
	for _, name := range []string{"Allreduce", "Scan", "ReduceScatterBlock"} {
		var reports atomic.Int32
		op := mpi.NewOp(func(_, _ []int32) { panic("out of cheese") }, true)
		inEveryForm(t, 3, func(c *mpi.Comm, f form) error {
			if err := f.call(c, name, mpi.InPlace, int32s(1, 2, 3), op); err != nil {
				reports.Add(1)
				if err := failsSaying(err, mpi.ErrOp, "out of cheese"); err != nil {
					return err
				}
			}
			return sumsToSize(c)
		})
		// Only rank 0 of a scan can do without the operator.
		if got := int(reports.Load()); got < 2*len(forms) {
			t.Errorf("%s: only %d calls failed", name, got)
		}
	}
}

func TestSecondBlockingCollectiveIsRefused(t *testing.T) {
	refused := make(chan struct{})
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			<-refused
			return c.Barrier()
		}
		results := make(chan error, 2)
		for range 2 {
			go func() { results <- c.Barrier() }()
		}
		first := <-results
		close(refused)
		return errors.Join(failsSaying(first, mpi.ErrComm, "another goroutine"), <-results)
	})
}

func TestWrongSizeFailsWithoutChecksAndLeavesNothingBehind(t *testing.T) {
	for _, rootCount := range []int{1, 3, 100_000} {
		inEveryForm(t, 2, func(c *mpi.Comm, f form) error {
			var err error
			if c.Rank() == 0 {
				_ = f.call(c, "Bcast", mpi.Slice(counting(0, rootCount)), 0) // the root may not hear of it
			} else if f.call(c, "Bcast", mpi.Slice(unwritten(2)), 0) == nil {
				err = errors.New("a message of the wrong size was accepted")
			}
			next := counting(50-c.Rank(), 2)
			return errors.Join(err, f.gives(next, counting(50, 2), c, "Bcast", mpi.Slice(next), 0))
		})
	}
}
