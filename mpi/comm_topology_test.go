package mpi_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func TestGrid(t *testing.T) {
	runGoroutines(t, 7, func(world *mpi.Comm) error {
		made, err := world.CartCreate([]int{2, 3}, []bool{false, true})
		if err != nil || world.Rank() == 6 {
			_, _, shiftErr := made.Shift(0, 1)
			_, isGrid := world.Cart()
			return errors.Join(err, equal("the grid", made, nil), hasClass(shiftErr, mpi.ErrComm), equal("the world being a grid", isGrid, false))
		}
		dup, err := made.Dup()
		grid, isGrid := dup.Cart()
		if !isGrid {
			return errors.Join(err, errors.New("the duplicate is not a grid"))
		}
		r, y, x := world.Rank(), world.Rank()/3, world.Rank()%3
		shifts := func(dim, disp int, want ...int) error {
			source, dest, err := grid.Shift(dim, disp)
			return errors.Join(err, firstDifference([]int{source, dest}, want))
		}
		coords, coordsErr := grid.Coords(r)
		wrapped, rankErr := grid.RankAt([]int{y, x - 6})
		row, rowErr := grid.Sub([]bool{false, true})
		column, columnErr := grid.Sub([]bool{true, false})
		point, pointErr := grid.Sub([]bool{false, false})
		if err := errors.Join(coordsErr, rankErr, rowErr, columnErr, pointErr); err != nil {
			return err
		}
		_, offGrid := grid.RankAt([]int{2, 0})
		_, noRank := grid.Coords(6)
		_, _, noDim := grid.Shift(2, 1)
		return errors.Join(firstDifference(coords, []int{y, x}), equal("the rank", wrapped, r),
			shifts(0, 1, []int{mpi.ProcNull, x}[y], []int{r + 3, mpi.ProcNull}[y]),
			shifts(0, math.MinInt, mpi.ProcNull, mpi.ProcNull),
			shifts(1, -4, 3*y+(x+1)%3, 3*y+(x+2)%3),
			hasMembers(world, row.Comm, counting(3*y, 3)...), hasMembers(world, column.Comm, int32(x), int32(x+3)), hasMembers(world, point.Comm, int32(r)),
			equal("the shapes", fmt.Sprint(row.Dims(), row.Periodic(), column.Dims(), column.Periodic(), point.Dims()), "[3] [true] [2] [false] []"),
			hasClass(offGrid, mpi.ErrArg), hasClass(noRank, mpi.ErrRank), hasClass(noDim, mpi.ErrArg))
	})
}

func TestShiftsAndNeighborsAgreeWithCoordinates(t *testing.T) {
	runGoroutines(t, 12, func(world *mpi.Comm) error {
		grid, err := world.CartCreate([]int{2, 1, 3, 1, 2}, []bool{true, true, false, false, true})
		if err != nil {
			return err
		}
		at := func(dim, disp int) int {
			coords, _ := grid.Coords(grid.Rank())
			coords[dim] += disp
			if rank, err := grid.RankAt(coords); err == nil {
				return rank
			}
			return mpi.ProcNull
		}
		var want []int
		for dim := range grid.Dims() {
			want = append(want, at(dim, -1), at(dim, 1))
			for disp := -4; disp <= 4; disp++ {
				if source, dest, err := grid.Shift(dim, disp); err != nil || source != at(dim, -disp) || dest != at(dim, disp) {
					return errors.Join(fmt.Errorf("Shift(%d, %d) gives %d and %d", dim, disp, source, dest), err)
				}
			}
		}
		sources, _, err := grid.Neighbors()
		return errors.Join(err, firstDifference(sources, want))
	})
}

func TestQueriesOfANilOrFreedGrid(t *testing.T) {
	runGoroutines(t, 1, func(world *mpi.Comm) error {
		freed, err := world.CartCreate([]int{1}, nil)
		if err != nil {
			return err
		}
		err = freed.Free()
		for _, grid := range []*mpi.Cart{nil, {}, freed} {
			_, _, shiftErr := grid.Shift(0, 1)
			err = errors.Join(err, hasClass(shiftErr, mpi.ErrComm), hasClass(failureOf(grid.Coords(0)), mpi.ErrComm),
				hasClass(failureOf(grid.RankAt([]int{0})), mpi.ErrComm), hasClass(failureOf(grid.Sub([]bool{true})), mpi.ErrComm),
				equal("having a shape", grid.Dims() != nil || grid.Periodic() != nil, grid == freed))
		}
		_, _, neighborsErr := freed.Neighbors()
		return errors.Join(err, hasClass(neighborsErr, mpi.ErrComm))
	})
}

func TestGraphs(t *testing.T) {
	runGoroutines(t, 4, func(world *mpi.Comm) error {
		r := world.Rank()
		describe := func(c *mpi.Comm, err error) string {
			if c == nil {
				return fmt.Sprint(err)
			}
			return fmt.Sprint(c.Neighbors())
		}
		_, _, none := world.Neighbors()
		return errors.Join(hasClass(none, mpi.ErrTopology),
			equal("the graph", describe(world.GraphCreate([][]int{{2, 1}, {0, 2}, {0}})),
				[]string{"[2 1] [2 1] <nil>", "[0] [0 2] <nil>", "[0 1] [0] <nil>", "<nil>"}[r]),
			equal("the distributed graph", describe(world.DistGraphCreate([][]int{{3, 1}, nil, {3}, nil}[r], [][][]int{{{1, 0}, {0}}, nil, {{1}}, nil}[r])),
				[]string{"[3 1] [] <nil>", "[3 3] [0] <nil>", "[] [] <nil>", "[] [1 0 1] <nil>"}[r]))
	})
}

func TestDimsCreate(t *testing.T) {
	for _, tc := range []struct {
		ranks      int
		dims, want []int
		class      error
	}{
		{12, []int{0, 0}, []int{4, 3}, nil},
		{72, []int{0, 0}, []int{9, 8}, nil},
		{7, []int{0, 0}, []int{7, 1}, nil},
		{6, []int{0, 3, 0}, []int{2, 3, 1}, nil},
		{4096, []int{0, 0, 0}, []int{16, 16, 16}, nil},
		{360, []int{0, 0, 0}, []int{9, 8, 5}, nil},
		{4620, []int{0, 0, 0}, []int{22, 15, 14}, nil},
		{9240, []int{0, 2, 0, 0}, []int{22, 2, 15, 14}, nil},
		{12, make([]int, 1000), append([]int{3, 2, 2}, slices.Repeat([]int{1}, 997)...), nil},
		{math.MaxInt32, []int{0, 0}, []int{math.MaxInt32, 1}, nil},
		{1, nil, nil, nil},
		{7, []int{0, 3}, nil, mpi.ErrTopology},
		{8, []int{2, 2}, nil, mpi.ErrTopology},
		{8, []int{-1}, nil, mpi.ErrTopology},
		{0, []int{0}, nil, mpi.ErrArg},
	} {
		if got, err := mpi.DimsCreate(tc.ranks, tc.dims); !slices.Equal(got, tc.want) || !errors.Is(err, tc.class) {
			t.Errorf("DimsCreate(%d, %v) = %v, %v; want %v, %v", tc.ranks, tc.dims, got, err, tc.want, tc.class)
		}
	}
}

// factorizations lists every way to write n as count factors of at most limit, largest first.
func factorizations(n, count, limit int) (all [][]int) {
	if count == 0 && n == 1 {
		return [][]int{nil}
	}
	for d := 1; d <= min(n, limit) && count > 0; d++ {
		if n%d == 0 {
			for _, rest := range factorizations(n/d, count-1, d) {
				all = append(all, append([]int{d}, rest...))
			}
		}
	}
	return all
}

func TestDimsCreateHasTheLeastSpread(t *testing.T) {
	ranks := []int{4620, 5040, 10080, 13860, 25200, 41472, 55440, 65536, 72072}
	for n := range effort(1500, 200) {
		ranks = append(ranks, n+1)
	}
	for _, n := range ranks {
		for count := 1; count <= 7; count++ {
			want := slices.MinFunc(factorizations(n, count, n), func(a, b []int) int {
				return cmp.Or(cmp.Compare(a[0]-a[count-1], b[0]-b[count-1]), slices.Compare(a, b))
			})
			if got, err := mpi.DimsCreate(n, make([]int, count)); !slices.Equal(got, want) {
				t.Fatalf("%d ranks in %d dimensions: got %v, %v; want %v", n, count, got, err, want)
			}
		}
	}
}
