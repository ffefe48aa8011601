package kernel

import (
	"math"

	"github.com/mica-mpi/mica/internal/typesig"
)

type float interface{ float32 | float64 }

func floatLoops[T float]() [opCount]portableLoop {
	return [opCount]portableLoop{typesig.Sum: floatSum[T], typesig.Prod: floatProd[T], typesig.Min: floatMin[T], typesig.Max: floatMax[T]}
}

func floatSum[T float](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		x := l[i] + r[i]
		if x != x {
			x = nanOf(l[i], r[i])
		}
		d[i] = x
	}
}

func floatProd[T float](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		x := l[i] * r[i]
		if x != x {
			x = nanOf(l[i], r[i])
		}
		d[i] = x
	}
}

func floatMin[T float](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		x := min(l[i], r[i])
		if x != x {
			x = nanOf(l[i], r[i])
		}
		d[i] = x
	}
}

func floatMax[T float](dst, left, right []byte) {
	d, l, r := operands[T](dst, left, right)
	for i := range d {
		x := max(l[i], r[i])
		if x != x {
			x = nanOf(l[i], r[i])
		}
		d[i] = x
	}
}

// nanOf fixes the bits of a NaN result, which Go leaves to the compiler and the
// CPU. The rule is the one that x86 vector arithmetic follows at no cost: the left
// operand if it is a NaN, else the right, made quiet; and for an invalid operation
// on numbers, the negative quiet NaN with no payload.
func nanOf[T float](left, right T) T {
	source := T(math.Inf(-1))
	switch {
	case left != left:
		source = left
	case right != right:
		source = right
	}
	quiet := uint64(1) << 51
	if sizeOf[T]() == 4 {
		quiet = 1 << 22
	}
	return fromBits[T](bitsOf(source) | quiet)
}

// complexProd multiplies as Go does, in float64. The conversions forbid fused
// multiply-adds, with which some CPUs would round differently.
func complexProd[T float](dst, left, right []byte) {
	d, l, r := operands[[2]T](dst, left, right)
	for i := range d {
		a, b, x, y := float64(l[i][0]), float64(l[i][1]), float64(r[i][0]), float64(r[i][1])
		re, im := T(float64(a*x)-float64(b*y)), T(float64(a*y)+float64(b*x))
		if re != re {
			re = nanOf[T](0, 0)
		}
		if im != im {
			im = nanOf[T](0, 0)
		}
		d[i] = [2]T{re, im}
	}
}
