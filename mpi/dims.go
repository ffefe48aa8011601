package mpi

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mica-mpi/mica/errs"
)

// DimsCreate returns a copy of dims with its zeros replaced, so that the grid has
// exactly that many ranks. The new sizes come largest first, and the largest and
// smallest differ as little as possible: 12 ranks and {0, 0} give {4, 3}. Of
// equally good choices it takes the first in lexicographic order.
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
	if free == 0 && left > 1 {
		return nil, errs.New(errs.ErrTopology, "mpi: DimsCreate: %v has no 0 to fill in, and is not a grid of %d ranks", dims, ranks)
	}
	filled, factors := slices.Clone(dims), factorEvenly(left, free)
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

// factorEvenly returns the count factors of n, largest first, with the least spread.
func factorEvenly(n, count int) []int {
	factors := slices.Repeat([]int{1}, count)
	if n == 1 {
		return factors
	}
	// At most log₂ n factors exceed 1, so further ones do not change the choice.
	search := factorSearch{current: make([]int, min(count, bits.Len(uint(n)))), best: factors, bestSpread: n}
	search.extend(0, n, divisors(n))
	return factors
}

// factorSearch tries the non-increasing lists of factors in lexicographic order.
type factorSearch struct {
	current, best []int
	bestSpread    int
}

// extend completes current[:done] in each way that could beat the best, with
// factors of n from the increasing candidates.
func (s *factorSearch) extend(done, n int, candidates []int) {
	left := len(s.current) - done
	if left == 0 {
		s.bestSpread = s.current[0] - s.current[done-1]
		copy(s.best, s.current)
		return
	}
	for i, d := range candidates {
		if n%d != 0 || power(d, left) < int64(n) {
			continue
		}
		s.current[done] = d
		// Every factor must reach this for the spread to improve.
		least := max(1, s.current[0]-s.bestSpread+1)
		if power(least, left-1) > int64(n/d) {
			return
		}
		if d >= least {
			s.extend(done+1, n/d, candidates[:i+1])
		}
	}
}

// power returns baseⁿ, or some value past math.MaxInt32 if that is.
func power(base, n int) int64 {
	result := int64(1)
	for ; n > 0 && result <= math.MaxInt32; n-- {
		result *= int64(base)
	}
	return result
}
