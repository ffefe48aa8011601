package mpi_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// operand is what one rank brings to a reduction.
type operand struct {
	op   *mpi.Op
	ones func(bytes int) mpi.Buffer
}

func operandOf[T any](op *mpi.Op, one T) operand {
	return operand{op, func(bytes int) mpi.Buffer {
		return mpi.Slice(slices.Repeat([]T{one}, bytes/mpi.Ptr(&one).Len()))
	}}
}

func userSum[T int64 | float64]() *mpi.Op {
	return mpi.NewOp(func(in, inout []T) {
		for i := range in {
			inout[i] += in[i]
		}
	}, true)
}

// conflicts are pairs of which the first, on one rank, spoils a reduction of the second.
var conflicts = [][2]operand{
	{operandOf(mpi.Sum, 1), operandOf(mpi.Sum, 1.0)},
	{operandOf(mpi.Max, 1), operandOf(mpi.Sum, 1)},
	{operandOf(mpi.Sum, int32(1)), operandOf(mpi.Sum, int64(1))},
	{operandOf(mpi.Sum, byte(1)), operandOf(mpi.Sum, float32(1))},
	{operandOf(mpi.Min, uint64(1)), operandOf(mpi.Min, int64(-1))},
	{operandOf(mpi.Prod, complex(1, 0)), operandOf(mpi.Prod, 1.0)},
	{operandOf(mpi.MaxLoc, mpi.Loc[int]{}), operandOf(mpi.MaxLoc, mpi.Loc[float64]{})},
	{operandOf(userSum[int64](), int64(1)), operandOf(userSum[float64](), 1.0)},
}

// refusesConflicts has each rank in turn differ in a reduction. Every rank whose result
// depends on it must fail, and the next call must be sound.
func refusesConflicts(c *mpi.Comm, f form, name string, pairs [][2]operand, sizes ...int) error {
	for i, pair := range pairs {
		for _, bytes := range sizes {
			odd, mine := i%c.Size(), pair[1]
			if c.Rank() == odd {
				mine = pair[0]
			}
			args, affected := []any{mine.ones(bytes), mine.ones(bytes), mine.op}, true
			switch name {
			case "Reduce":
				args, affected = append(args, 1), c.Rank() == 1
			case "Scan":
				affected = c.Rank() >= max(odd, 1)
			case "Exscan":
				affected = c.Rank() > odd || c.Rank() == odd && odd > 0
			case "ReduceScatterBlock":
				args[0] = mine.ones(bytes * c.Size())
			case "ReduceScatter":
				args = []any{mine.ones(bytes * c.Size()), args[1], slices.Repeat([]int{mine.ones(bytes).Count()}, c.Size()), mine.op}
			}
			if err := f.call(c, name, args...); affected && !errors.Is(err, mpi.ErrMismatch) {
				return fmt.Errorf("%s of %d bytes, with pair %d: %w", f.method(name), bytes, i, hasClass(err, mpi.ErrMismatch))
			}
		}
	}
	return sumsToSize(c)
}

func refusesAllConflicts(c *mpi.Comm, f form) error {
	for _, name := range []string{"Allreduce", "Reduce", "Scan", "Exscan", "ReduceScatter", "ReduceScatterBlock"} {
		if err := refusesConflicts(c, f, name, conflicts, 16, effort(160_000, 16_000)); err != nil {
			return err
		}
	}
	return nil
}

func TestAnotherTypeOrOperatorFailsAReduction(t *testing.T) {
	underEveryProvider(t, 5, refusesAllConflicts)
	t.Run("han", func(t *testing.T) { inEveryForm(t, 5, refusesAllConflicts, mpi.WithNodes(0, 1, 0, 1, 2)) })
	overEveryTransport(t, 3, func(c *mpi.Comm) error { return refusesAllConflicts(c, "blocking") })
	if runtime.GOOS == "linux" {
		t.Run("sm in two levels", func(t *testing.T) {
			runGoroutines(t, 10, func(c *mpi.Comm) error {
				return errors.Join(equal("the provider", c.Provider("allreduce"), "sm"),
					refusesConflicts(c, "blocking", "Allreduce", conflicts, 16, 16_000), refusesConflicts(c, "blocking", "Reduce", conflicts, 16))
			}, mpi.WithParam("btl", "^inproc,tcp"))
		})
	}
	for op, name := range map[string]string{"allreduce": "Allreduce", "reduce": "Reduce", "scan": "Scan", "reduce_scatter_block": "ReduceScatterBlock"} {
		underEveryAlgorithm(t, 4, op, func(c *mpi.Comm, f form) error { return refusesConflicts(c, f, name, conflicts[:4], 1600) })
	}
	// Two int64 are too few for Rabenseifner's algorithm, and four int32 are not.
	underEveryAlgorithm(t, 4, "allreduce", func(c *mpi.Comm, f form) error { return refusesConflicts(c, f, "Allreduce", conflicts[2:3], 16) })
}

func TestElementsOfAnotherSizeFailThoughTheRanksChooseOtherAlgorithms(t *testing.T) {
	inEveryForm(t, 4, func(c *mpi.Comm, f form) error {
		data := mpi.Slice(make([]float64, 100_000))
		if c.Rank() == 2 {
			data = mpi.Slice(make([]int8, 100))
		}
		if err := f.call(c, "Allreduce", mpi.InPlace, data, mpi.Sum); !errors.Is(err, mpi.ErrTruncate) {
			return hasClass(err, mpi.ErrMismatch)
		}
		return nil
	})
}

func TestTheErrorNamesBothTypesAndOperators(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) (err error) {
		if c.Rank() == 0 {
			_, err = mpi.AllreduceValue(c, 1, mpi.Max)
		} else {
			_, err = mpi.AllreduceValue(c, 1.0, mpi.Sum)
		}
		return failsSaying(err, mpi.ErrMismatch, "Max of int64", "Sum of float64")
	})
}

func TestTheGroupsOfAnIntercommunicatorMustReduceAlike(t *testing.T) {
	inEveryForm(t, 5, func(world *mpi.Comm, f form) error {
		inter, err := splitInter(world, 2)
		if err != nil {
			return err
		}
		mine := conflicts[0][min(world.Rank()/2, 1)]
		return hasClass(f.call(inter, "Allreduce", mine.ones(8), mine.ones(8), mine.op), mpi.ErrMismatch)
	})
}

func TestAReductionThatIsRightByLuckOnlyWarns(t *testing.T) {
	for _, tc := range []struct {
		pair [2]operand
		want mpi.Buffer
	}{
		{[2]operand{operandOf(mpi.Sum, uint64(5)), operandOf(mpi.Sum, int64(-2))}, mpi.Slice([]int64{3, 3})},
		{[2]operand{operandOf(mpi.Bor, byte(1)), operandOf(mpi.Bor, uint64(2))}, mpi.Slice(slices.Repeat([]uint64{0x0101010101010103}, 2))},
		{[2]operand{operandOf(mpi.Lor, true), operandOf(mpi.Lor, int8(0))}, mpi.Slice(slices.Repeat([]int8{1}, 16))},
		{[2]operand{operandOf(mpi.Sum, complex(1, 2)), operandOf(mpi.Sum, 1.0)}, mpi.Slice([]float64{2, 3})},
		{[2]operand{operandOf(userSum[int64](), int64(1)), operandOf(mpi.Sum, int64(2))}, mpi.Slice([]int64{3, 3})},
	} {
		log := warningsOf(t, func(c *mpi.Comm) (err error) {
			for _, f := range forms {
				mine := tc.pair[c.Rank()]
				data := mine.ones(16)
				err = errors.Join(err, f.call(c, "Allreduce", mpi.InPlace, data, mine.op))
				got, _ := data.Contiguous()
				want, _ := tc.want.Contiguous()
				err = errors.Join(err, firstDifference(got, want))
			}
			return err
		})
		if n := strings.Count(log, "ranks disagree"); n != 2 {
			t.Errorf("%v beside %v drew %d warnings, want one on each rank:\n%s", tc.pair[0].op, tc.pair[1].op, n, log)
		}
	}
}

func TestMovedDataOfAnotherTypeArrivesWithOneWarning(t *testing.T) {
	// Rank 0 has float64, and rank 1 int32 of as many bytes. Both are all ones and a half.
	word := math.Float64bits(1.5)
	for name, call := range map[string]func(one, two mpi.Buffer) []any{
		"Bcast":   func(one, _ mpi.Buffer) []any { return []any{one, 0} },
		"Scatter": func(one, two mpi.Buffer) []any { return []any{two, one, 0} },
		"Gather":  func(one, two mpi.Buffer) []any { return []any{one, two, 1} },
		"Gatherv": func(one, two mpi.Buffer) []any {
			return []any{one, two.Blocks([]int{one.Count(), one.Count()}, nil), 1}
		},
		"Allgather": func(one, two mpi.Buffer) []any { return []any{one, two} },
		"Alltoall":  func(_, two mpi.Buffer) []any { return []any{mpi.InPlace, two} },
		"Alltoallw": func(one, two mpi.Buffer) []any {
			return []any{[]mpi.Buffer{one, one}, []mpi.Buffer{two.Sub(0, one.Count()), two.Sub(one.Count(), one.Count())}}
		},
	} {
		body := func(c *mpi.Comm) (err error) {
			for _, f := range forms {
				ints := make([]int32, 6)
				one, two := mpi.Slice(ints[:2]), mpi.Slice(ints[2:])
				if c.Rank() == 0 {
					one, two = mpi.Slice([]float64{1.5}), mpi.Slice([]float64{1.5, 1.5})
				}
				err = errors.Join(err, f.call(c, name, call(one, two)...))
				if c.Rank() == 1 && !slices.Contains(ints, int32(word>>32)) {
					err = errors.Join(err, fmt.Errorf("%s gave %v", f.method(name), ints))
				}
			}
			return err
		}
		const want = "world rank 0 has float64, and this rank int32"
		if log := warningsOf(t, body); strings.Count(log, want) != 1 {
			t.Errorf("%s logged this, want one line with %q:\n%s", name, want, log)
		}
	}
}

func TestSharedMemoryWarnsOfAnotherType(t *testing.T) {
	result := testjob.Run(t, 2, func(c *mpi.Comm) error {
		data := []mpi.Buffer{mpi.Ptr(new(float64)), mpi.Slice(make([]int32, 2))}[c.Rank()]
		return errors.Join(c.Bcast(data, 0), c.Bcast(data, 0))
	})
	if n := strings.Count(result.Stderr, "has float64, and this rank int32"); n != 1 {
		t.Errorf("got %d warnings, want 1:\n%s", n, result.Stderr)
	}
}

func TestLegalDifferencesOfTypeDrawNoWarning(t *testing.T) {
	var log strings.Builder
	logger := mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))
	differ := func(world *mpi.Comm, f form) error {
		inter, err := splitInter(world, 2)
		if err != nil {
			return err
		}
		// Each group sends what the other receives.
		send, recv := mpi.Ptr(new(float64)), mpi.Slice(make([]int64, inter.RemoteSize()))
		if world.Rank() >= 2 {
			send, recv = mpi.Ptr(new(int64)), mpi.Slice(make([]float64, inter.RemoteSize()))
		}
		// Bytes match anything, and so does nothing.
		some, none := mpi.Ptr(new(float64)), mpi.Slice([]float64{})
		if world.Rank()%2 == 1 {
			some, none = mpi.Slice(make([]byte, 8)), mpi.Slice([]int32{})
		}
		return errors.Join(f.call(inter, "Allgather", send, recv), f.call(world, "Bcast", some, 0), f.call(world, "Bcast", some, 1),
			f.call(world, "Bcast", none, 0), f.call(world, "Allreduce", mpi.InPlace, none, mpi.Sum), everyIntraOperation(world, f), everyInterOperation(world, f))
	}
	inEveryForm(t, 5, differ, logger)
	inEveryForm(t, 5, differ, logger, mpi.WithNodes(0, 1, 0, 1, 2))
	if log.Len() > 0 {
		t.Errorf("logged:\n%s", log.String())
	}
}
