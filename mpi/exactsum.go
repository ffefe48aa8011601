package mpi

import (
	"math"
	"math/bits"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// The sum is one long fixed-point number, in units of 2^-1075, half the least float64. Each
// digit stands for 32 bits and lies in an int64, so that carries can wait. This is the small
// superaccumulator of Neal, "Fast exact summation using small and large superaccumulators" (2015).
const (
	digitBits = 32
	// digitCount covers a float64's 2,099 places, and the carries of 2^64 terms.
	digitCount = 68
	// termsPerCarry terms, of at most 2^52 each, fit in a digit that has been carried.
	termsPerCarry = 2047

	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	exponentMask = 0x7ff
)

// After the digits come flags for what is no finite term, so that one Sum reduces them all.
const (
	sawPlusInfinity = digitCount + iota
	sawMinusInfinity
	sawNaN
	sawUnequalLengths
	sawNil
	exactSumWords
)

// ExactSum adds float64 values with no rounding or overflow, so their order does not matter.
// [AllreduceExact] reads it; on [Session.Self] that gives this rank's own sum. The zero value
// is 0, and a copy is independent. One goroutine at a time may use it.
type ExactSum struct {
	words     [exactSumWords]int64
	uncarried int // terms
}

// Add adds each x.
func (s *ExactSum) Add(x ...float64) {
	for len(x) > 0 {
		n := s.makeRoom(len(x))
		for _, term := range x[:n] {
			if raw := math.Float64bits(term); isFinite(raw) {
				s.addFinite(raw)
			} else {
				s.addNonFinite(raw)
			}
		}
		x = x[n:]
	}
}

// AddDot adds each x[i] × y[i], rounded to float64 and never fused. If the lengths differ it
// adds nothing, and [AllreduceExact] of s gives every rank [ErrCount].
func (s *ExactSum) AddDot(x, y []float64) {
	if len(x) != len(y) {
		s.words[sawUnequalLengths] = 1
		return
	}
	for len(x) > 0 {
		n := s.makeRoom(len(x))
		s.addProducts(x[:n], y)
		x, y = x[n:], y[n:]
	}
}

// makeRoom returns how many of the wanted terms may be added now: at least one.
func (s *ExactSum) makeRoom(wanted int) int {
	if s.uncarried == termsPerCarry {
		s.carry()
	}
	n := min(wanted, termsPerCarry-s.uncarried)
	s.uncarried += n
	return n
}

// addProducts is apart from AddDot so that its loop has the registers to itself.
//
//go:noinline
func (s *ExactSum) addProducts(x, y []float64) {
	y = y[:len(x)]
	for i := range x {
		if raw := math.Float64bits(x[i] * y[i]); isFinite(raw) {
			s.addFinite(raw)
		} else {
			s.addNonFinite(raw)
		}
	}
}

func isFinite(raw uint64) bool { return (raw>>fractionBits+1)&exponentMask != 0 }

// addFinite adds a float64 by its bits. Its exponent is its place in the sum. It compiles to
// no branch, and is small enough to inline.
func (s *ExactSum) addFinite(raw uint64) {
	exponent, fraction, leading := raw>>fractionBits&exponentMask, int64(raw&fractionMask), int64(1<<fractionBits)
	if exponent == 0 {
		leading = fraction // a subnormal number belongs one place higher
	}
	sign := int64(raw) >> 63
	significand, i := (leading+fraction)^sign-sign, exponent/digitBits
	s.words[i] += int64(uint32(significand) << (exponent % digitBits))
	s.words[i+1] += significand >> 1 >> (^exponent % digitBits)
}

func (s *ExactSum) addNonFinite(raw uint64) {
	switch {
	case raw&fractionMask != 0:
		s.words[sawNaN] = 1
	case int64(raw) < 0:
		s.words[sawMinusInfinity] = 1
	default:
		s.words[sawPlusInfinity] = 1
	}
}

// carry brings every digit into [0, 2^32), except the highest, which has the sign.
func (s *ExactSum) carry() {
	var carried int64
	for i := range digitCount - 1 {
		carried += s.words[i]
		s.words[i], carried = int64(uint32(carried)), carried>>digitBits
	}
	s.words[digitCount-1] += carried
	s.uncarried = 0
}

// round returns the nearest float64, with ties to even. It spoils s.
func (s *ExactSum) round() float64 {
	switch plus, minus := s.words[sawPlusInfinity] > 0, s.words[sawMinusInfinity] > 0; {
	case s.words[sawNaN] > 0 || plus && minus:
		return math.NaN()
	case plus:
		return math.Inf(1)
	case minus:
		return math.Inf(-1)
	}
	digits := s.words[:digitCount]
	if s.carry(); digits[digitCount-1] < 0 {
		for i := range digits {
			digits[i] = -digits[i]
		}
		return -s.round()
	}
	top := digitCount - 1
	for top > 0 && digits[top] == 0 {
		top--
	}
	// Two bits are kept below the significand: the half, and whether there is anything less.
	dropped := max(top*digitBits+bits.Len64(uint64(digits[top]))-(fractionBits+1), 1)
	var kept uint64
	for i, digit := range digits[:top+1] {
		if shift := i*digitBits - (dropped - 2); shift >= 0 {
			kept |= uint64(digit) << shift
		} else if kept |= uint64(digit) >> -shift; digit>>-shift<<-shift != digit {
			kept |= 1
		}
	}
	significand := (kept + 1 + kept>>2&1) >> 2
	return math.Float64frombits(min(uint64(dropped-1)<<fractionBits+significand, exponentMask<<fractionBits))
}

// AllreduceExact returns the sum of all that every rank has added to its s, rounded once, to
// nearest even. So the bits are the same for any split of the terms among any ranks. A NaN,
// or infinities of both signs, give NaN; a sum too large to round to a number gives infinity;
// and an exact zero is +0. s is left as it was. On an intercommunicator the sum is the other group's.
func AllreduceExact(c *Comm, s *ExactSum) (float64, error) {
	sums := new([2]ExactSum)
	mine, all := &sums[0], &sums[1]
	if s == nil {
		mine.words[sawNil] = 1
	} else {
		*mine = *s
		mine.carry()
	}
	err := c.allreduce(coll.Blocking, Slice(mine.words[:]), Slice(all.words[:]), Sum).runAs(calls.AllreduceExact)
	switch {
	case err != nil:
	case all.words[sawNil]+mine.words[sawNil] > 0:
		err = errs.New(errs.ErrArg, "a rank's ExactSum is nil")
	case all.words[sawUnequalLengths]+mine.words[sawUnequalLengths] > 0:
		err = errs.New(errs.ErrCount, "a rank has called AddDot with slices of different lengths")
	default:
		return all.round(), nil
	}
	return 0, c.wrapAs(calls.AllreduceExact, err)
}
