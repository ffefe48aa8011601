package kernel

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Half floats are added and multiplied as float32, and then rounded. A float32 has twice
// their precision and two bits more, so that gives the exact result rounded once.

type half interface {
	datatype.Float16 | datatype.BFloat16
	Float32() float32
}

// The bits of each format's positive infinity. A NaN has a greater magnitude.
const float16Infinity, bfloat16Infinity = 0x7c00, 0x7f80

func halfKernel[T half](op typesig.Operator, sum, prod portableLoop, infinity int16) Kernel {
	greatest := op == typesig.Max || op == typesig.MaxLoc
	k := Kernel{elementBytes: 2}
	switch op {
	case typesig.Sum:
		k.portable = sum
	case typesig.Prod:
		k.portable = prod
	case typesig.Min, typesig.Max:
		k.portable = func(dst, left, right []byte) { halfExtreme(dst, left, right, infinity, greatest) }
	case typesig.MinLoc, typesig.MaxLoc:
		k.elementBytes = sizeOf[loc[T]]()
		k.portable = func(dst, left, right []byte) { pickHalfLocs[T](dst, left, right, greatest) }
	}
	return k
}

// These four are written out, since a generic loop would not inline the conversions.

func float16Sum(dst, left, right []byte) {
	d, l, r := operands[datatype.Float16](dst, left, right)
	for i := range d {
		a, b := l[i].Float32(), r[i].Float32()
		d[i] = datatype.ToFloat16(withFixedNaN(a+b, a, b))
	}
}

func float16Prod(dst, left, right []byte) {
	d, l, r := operands[datatype.Float16](dst, left, right)
	for i := range d {
		a, b := l[i].Float32(), r[i].Float32()
		d[i] = datatype.ToFloat16(withFixedNaN(a*b, a, b))
	}
}

func bfloat16Sum(dst, left, right []byte) {
	d, l, r := operands[datatype.BFloat16](dst, left, right)
	for i := range d {
		a, b := l[i].Float32(), r[i].Float32()
		d[i] = datatype.ToBFloat16(withFixedNaN(a+b, a, b))
	}
}

func bfloat16Prod(dst, left, right []byte) {
	d, l, r := operands[datatype.BFloat16](dst, left, right)
	for i := range d {
		a, b := l[i].Float32(), r[i].Float32()
		d[i] = datatype.ToBFloat16(withFixedNaN(a*b, a, b))
	}
}

func withFixedNaN(result, left, right float32) float32 {
	if result != result {
		return nanOf(left, right)
	}
	return result
}

// halfExtreme keeps the lesser or greater operand, or the first that is a NaN, unchanged.
// As signed integers the bits are in the order of the numbers, unless both are negative.
func halfExtreme(dst, left, right []byte, infinity int16, greatest bool) {
	const magnitude = 0x7fff
	d, l, r := operands[int16](dst, left, right)
	for i := range d {
		a, b := l[i], r[i]
		leftIsGreater := (a > b) != (a&b < 0)
		if a&magnitude > infinity || b&magnitude <= infinity && leftIsGreater == greatest {
			b = a
		}
		d[i] = b
	}
}

// pickHalfLocs is pickLocs for half floats.
func pickHalfLocs[T half](dst, left, right []byte, greatest bool) {
	_, l, r := operands[loc[T]](dst, left, right)
	for i := range l {
		a, b := loc[float32]{l[i].value.Float32(), l[i].index}, loc[float32]{r[i].value.Float32(), r[i].index}
		copyWinner(dst, left, right, i, sizeOf[loc[T]](), a, b, greatest)
	}
}
