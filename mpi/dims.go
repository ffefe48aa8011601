package mpi

import (
	"math"
	"slices"

	"github.com/mica-mpi/mica/errs"
)

// DimsCreate returns a copy of dims with its zeros replaced, so that the grid has
// exactly that many ranks. The new sizes are as close to one another as can be,
// the largest first: 12 ranks and {0, 0} give {4, 3}.
func DimsCreate(ranks int, dims []int) ([]int, error) {
	if ranks < 1 || ranks > math.MaxInt32 {
		return nil, errs.New(errs.ErrArg, "mpi: DimsCreate: %d ranks is outside [1, %d]", ranks, math.MaxInt32)
	}
	left, free := ranks, 0
	for dim, length := range dims {
		switch {
		case length < 0:
			return nil, errs.New(errs.ErrTopology, "mpi: DimsCreate: dimension %d has size %d; give a size, or 0 to have one chosen", dim, length)
		case length == 0:
			free++
		case left%length != 0:
			return nil, errs.New(errs.ErrTopology, "mpi: DimsCreate: the sizes given in %v do not divide %d ranks", dims, ranks)
		default:
			left /= length
		}
	}
	factors := make([]int, free)
	if !factorEvenly(factors, left, divisors(left)) {
		return nil, errs.New(errs.ErrTopology, "mpi: DimsCreate: %v has no 0 to fill in, and is not a grid of %d ranks", dims, ranks)
	}
	filled := slices.Clone(dims)
	for dim, length := range filled {
		if length == 0 {
			filled[dim], factors = factors[0], factors[1:]
		}
	}
	return filled, nil
}

// divisors returns those of n in increasing order.
func divisors(n int) (all []int) {
	for d := 1; d*d <= n; d++ {
		if n%d == 0 {
			all = append(all, d, n/d)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// factorEvenly fills factors, from the increasing candidates, with the least
// non-increasing list whose product is n, and reports whether there is one.
func factorEvenly(factors []int, n int, candidates []int) bool {
	if n == 1 {
		for i := range factors {
			factors[i] = 1
		}
		return true
	}
	for i, d := range candidates {
		// The 0.5 absorbs rounding in this test of whether d is large enough.
		if n%d == 0 && math.Pow(float64(d), float64(len(factors)))+0.5 >= float64(n) && factorEvenly(factors[1:], n/d, candidates[:i+1]) {
			factors[0] = d
			return true
		}
	}
	return false
}
