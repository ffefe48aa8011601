package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// The lanes of half floats. Their loops are written for AVX2 and F16C, and serve both sets.
var (
	f16  = &lane{name: "F16", bits: 16, infinity: 0x7c00}
	bf16 = &lane{name: "BF16", bits: 16, infinity: 0x7f80}

	halves = []kind{{"Float16", f16}, {"BFloat16", bf16}}
)

func (l *lane) isHalf() bool { return l.infinity != 0 }

// eachWord repeats a 16-bit pattern in 64 bits when multiplied by it.
const eachWord = 0x0001000100010001

// halfArithmetic applies an instruction on float32 to half floats.
func (s instructionSet) halfArithmetic(l *lane, emit instruction) combiner {
	if l == f16 {
		return s.single(emit) // see asFloat32
	}
	// The even and the odd lanes are widened apart. A NaN that results has no low bits, and
	// so is never rounded up.
	const sixteen, oddWords = operand.U8(16), operand.U8(0xaa)
	upperHalves, ones := s.broadcast(0xffff0000ffff0000), s.broadcast(eachWord)
	return func(left, right vector) vector {
		even := s.apply(emit, s.apply(build.VPSLLD, left, sixteen), s.apply(build.VPSLLD, right, sixteen))
		odd := s.apply(emit, s.apply(and, left, upperHalves), s.apply(and, right, upperHalves))
		kept, dropped := s.newVector(), s.newVector()
		build.VPBLENDW(oddWords, odd, s.apply(build.VPSRLD, even, sixteen), kept)
		build.VPBLENDW(oddWords, s.apply(build.VPSLLD, odd, sixteen), even, dropped)
		// The top dropped bit says to round up, once a tie under an even number is made less.
		dropped = s.apply(build.VPSUBUSW, dropped, s.apply(andNot, kept, ones))
		return s.apply(build.VPADDW, kept, s.apply(build.VPSRLW, dropped, operand.U8(15)))
	}
}

// asFloat32 converts Float16 on its way from and to memory.
var asFloat32 = access{
	narrowing: 2,
	load:      func(from operand.Mem, to vector) { build.VCVTPH2PS(from, to) },
	store: func(from vector, to operand.Mem) {
		const toNearestEven = operand.U8(0)
		build.VCVTPS2PH(toNearestEven, from, to)
	},
}

// halfExtreme compares the bits as integers, as its portable twin does.
func (s instructionSet) halfExtreme(l *lane, greatest bool) combiner {
	magnitude, infinity := s.broadcast(0x7fff*eachWord), s.broadcast(l.infinity*eachWord)
	isNaN := func(v vector) vector { return s.apply(build.VPCMPGTW, s.apply(and, v, magnitude), infinity) }
	return func(left, right vector) vector {
		high, low := right, left
		if greatest {
			high, low = left, right
		}
		inSignBit := s.apply(xor, s.apply(build.VPCMPGTW, high, low), s.apply(and, left, right))
		leftWins := s.apply(build.VPSRAW, inSignBit, operand.U8(15))
		leftWins = s.apply(or, s.apply(andNot, isNaN(right), leftWins), isNaN(left))
		build.VPBLENDVB(leftWins, left, right, right)
		return right
	}
}
