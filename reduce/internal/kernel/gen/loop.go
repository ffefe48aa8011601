package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type vector = reg.VecVirtual

type instructionSet struct {
	name        string
	vectorBytes int
	newVector   func() vector
	// extended marks AVX-512, with its mask registers and its full set of
	// instructions on 64-bit lanes.
	extended bool
}

var (
	avx2   = instructionSet{"AVX2", 32, build.YMM, false}
	avx512 = instructionSet{"AVX512", 64, build.ZMM, true}
)

// A combiner emits left op right, and returns the register that holds the result.
// It may overwrite its operands.
type combiner func(left, right vector) vector

// An instruction takes its operands in Go's order, the reverse of Intel's.
type instruction func(...operand.Op)

// apply emits an instruction with left as Intel's first source, into a new register.
func (s instructionSet) apply(emit instruction, left vector, right operand.Op) vector {
	result := s.newVector()
	emit(right, left, result)
	return result
}

// broadcast returns a vector that repeats a 64-bit pattern.
func (s instructionSet) broadcast(pattern uint64) vector {
	scalar, low, all := build.GP64(), build.XMM(), s.newVector()
	build.MOVQ(operand.U64(pattern), scalar)
	build.VMOVQ(scalar, low)
	build.VPBROADCASTQ(low, all)
	return all
}

// An access moves a vector from and to memory, where it is narrowing times as short.
type access struct {
	narrowing int
	load      func(from operand.Mem, to vector)
	store     func(from vector, to operand.Mem)
}

var asStored = access{
	narrowing: 1,
	load:      func(from operand.Mem, to vector) { build.VMOVUPS(from, to) },
	store:     func(from vector, to operand.Mem) { build.VMOVUPS(from, to) },
}

// emitLoop writes one function: four vectors a turn while they last, then one.
// Each vector is loaded before its result is stored, so dst may be an operand.
func (s instructionSet) emitLoop(name string, memory access, prepare func() combiner) {
	build.TEXT(name, build.NOSPLIT, "func(dst, left, right *byte, bytes int)")
	build.Pragma("noescape")
	dst := build.Load(build.Param("dst"), build.GP64())
	left := build.Load(build.Param("left"), build.GP64())
	right := build.Load(build.Param("right"), build.GP64())
	remaining := build.Load(build.Param("bytes"), build.GP64())
	combine, stride := prepare(), s.vectorBytes/memory.narrowing

	loop := func(label string, vectors int) {
		step := operand.U32(vectors * stride)
		build.JMP(operand.LabelRef(label + "Test"))
		build.Label(label)
		results := make([]vector, vectors)
		for i := range results {
			l, r := s.newVector(), s.newVector()
			memory.load(operand.Mem{Base: left, Disp: i * stride}, l)
			memory.load(operand.Mem{Base: right, Disp: i * stride}, r)
			results[i] = combine(l, r)
		}
		for i, result := range results {
			memory.store(result, operand.Mem{Base: dst, Disp: i * stride})
		}
		for _, pointer := range []reg.Register{dst, left, right} {
			build.ADDQ(step, pointer)
		}
		build.SUBQ(step, remaining)
		build.Label(label + "Test")
		build.CMPQ(remaining, step)
		build.JGE(operand.LabelRef(label))
	}
	loop("four", 4)
	loop("one", 1)
	build.VZEROUPPER()
	build.RET()
}
