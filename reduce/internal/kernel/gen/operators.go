package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

type operator struct {
	name      string // a constant of package kernel
	kinds     []kind
	canonical func(*lane) *lane
	// prepare emits the constants that the loop needs.
	prepare func(instructionSet, *lane) combiner
}

// The float forms of the bitwise instructions are the same in both sets.
var and, or, xor, andNot instruction = build.VANDPS, build.VORPS, build.VXORPS, build.VANDNPS

var operators = []operator{
	{"Sum", slices.Concat(integers, floats, halves, complexes), signless, sum},
	{"Prod", slices.Concat(integers, floats, halves), signless, prod},
	{"Min", slices.Concat(integers, floats, halves), itself, extreme(false)},
	{"Max", slices.Concat(integers, floats, halves), itself, extreme(true)},
	{"Land", slices.Concat(integers, booleans), signless, logical(and)},
	{"Lor", slices.Concat(integers, booleans), signless, logical(or)},
	{"Lxor", slices.Concat(integers, booleans), signless, logical(xor)},
	{"Band", integers, bytewise, bitwise(and)},
	{"Bor", integers, bytewise, bitwise(or)},
	{"Bxor", integers, bytewise, bitwise(xor)},
}

// single combines with one instruction. Of two NaNs, x86 arithmetic keeps the
// first source, which is left, as the portable loops do.
func (s instructionSet) single(emit instruction) combiner {
	return func(left, right vector) vector { return s.apply(emit, left, right) }
}

func sum(s instructionSet, l *lane) combiner {
	if l.isHalf() {
		return s.halfArithmetic(l, f32.add)
	}
	return s.single(l.add)
}

func bitwise(emit instruction) func(instructionSet, *lane) combiner {
	return func(s instructionSet, _ *lane) combiner { return s.single(emit) }
}

func prod(s instructionSet, l *lane) combiner {
	switch {
	case l.isHalf():
		return s.halfArithmetic(l, f32.mul)
	case l == u8:
		// The even and the odd bytes are multiplied apart, in 16-bit lanes.
		evenBytes := s.broadcast(0x00ff00ff00ff00ff)
		return func(left, right vector) vector {
			even := s.apply(and, s.apply(u16.mul, left, right), evenBytes)
			odd := s.apply(u16.mul, s.apply(build.VPSRLW, left, operand.U8(8)), s.apply(andNot, evenBytes, right))
			return s.apply(or, even, odd)
		}
	case l == u64 && !s.extended:
		// Long multiplication on 32-bit halves.
		half := operand.U8(32)
		return func(left, right vector) vector {
			cross := s.apply(l.add,
				s.apply(build.VPMULUDQ, s.apply(build.VPSRLQ, left, half), right),
				s.apply(build.VPMULUDQ, s.apply(build.VPSRLQ, right, half), left))
			return s.apply(l.add, s.apply(build.VPMULUDQ, left, right), s.apply(build.VPSLLQ, cross, half))
		}
	}
	return s.single(l.mul)
}

func extreme(greatest bool) func(instructionSet, *lane) combiner {
	return func(s instructionSet, l *lane) combiner {
		pick, mergeSigns := l.min, or
		if greatest {
			pick, mergeSigns = l.max, and
		}
		switch {
		case l.isHalf():
			return s.halfExtreme(l, greatest)
		case l.compare != nil:
			return s.floatExtreme(l, pick, mergeSigns)
		case l.bits == 64 && !s.extended:
			return s.extremeByCompare(l, greatest)
		}
		return s.single(pick)
	}
}

// floatExtreme follows Go's min and max. The instruction gives its second source
// for two zeros, so it is run both ways and the signs merged. Where an operand is
// a NaN, an addition supplies the result.
func (s instructionSet) floatExtreme(l *lane, pick, mergeSigns instruction) combiner {
	const unordered = operand.U8(3)
	return func(left, right vector) vector {
		result := s.apply(mergeSigns, s.apply(pick, left, right), s.apply(pick, right, left))
		if s.extended {
			isNaN := build.K()
			l.compare(unordered, right, left, isNaN)
			l.add(right, left, isNaN, result)
			return result
		}
		isNaN := s.newVector()
		l.compare(unordered, right, left, isNaN)
		build.VBLENDVPS(isNaN, s.apply(l.add, left, right), result, result)
		return result
	}
}

// extremeByCompare serves 64-bit integers in AVX2, which can only compare them,
// and only as signed. Flipping the top bit gives unsigned numbers that order.
func (s instructionSet) extremeByCompare(l *lane, greatest bool) combiner {
	key := func(v vector) vector { return v }
	if l == u64 {
		topBit := s.broadcast(1 << 63)
		key = func(v vector) vector { return s.apply(xor, v, topBit) }
	}
	return func(left, right vector) vector {
		leftIsGreater := s.apply(build.VPCMPGTQ, key(left), key(right))
		if greatest {
			left, right = right, left
		}
		build.VBLENDVPD(leftIsGreater, right, left, left)
		return left
	}
}

// logical turns each operand into 0 or 1, and combines those bit by bit.
func logical(emit instruction) func(instructionSet, *lane) combiner {
	return func(s instructionSet, l *lane) combiner {
		ones := s.broadcast(math.MaxUint64 / (uint64(math.MaxUint64) >> (64 - l.bits)))
		truth := func(v vector) vector { return s.apply(l.min, v, ones) }
		if l == u64 && !s.extended {
			zero := s.broadcast(0)
			truth = func(v vector) vector { return s.apply(andNot, s.apply(build.VPCMPEQQ, v, zero), ones) }
		}
		return func(left, right vector) vector { return s.apply(emit, truth(left), truth(right)) }
	}
}
