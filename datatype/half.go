package datatype

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Float16 is an IEEE 754 binary16 number: 11 significant bits, up to 65504. It is a basic
// element, which reductions treat as a float. The zero value is 0. == compares bits.
type Float16 struct{ bits typesig.Float16Bits }

// BFloat16 is the upper half of a float32: 8 significant bits, and the same range. It is a
// basic element, as [Float16] is.
type BFloat16 struct{ bits typesig.BFloat16Bits }

const (
	float32Sign     = 1 << 31
	float32Infinity = 0xff << 23

	float16Sign     = 1 << 15
	float16Infinity = 0x1f << 10
	float16Fraction = 1<<10 - 1
	// float16Shift is how many bits of a float32's fraction a Float16 lacks, and
	// float16Rebias the difference of their exponents' biases, in a float32's place.
	float16Shift  = 13
	float16Rebias = (127 - 15) << 23
)

// shiftToNearestEven returns bits >> shift, rounded. A carry goes into the exponent.
func shiftToNearestEven(bits uint32, shift int) uint32 {
	return (bits + 1<<(shift-1) - 1 + bits>>shift&1) >> shift
}

// ToFloat16 rounds x to nearest, with ties to even. From 65520 up that gives infinity.
// A NaN stays one, with its sign and the top of its payload.
func ToFloat16(x float32) Float16 {
	sign, magnitude := math.Float32bits(x)>>16&float16Sign, math.Float32bits(x)&^float32Sign
	switch {
	case magnitude > float32Infinity:
		if magnitude = magnitude >> float16Shift & float16Fraction; magnitude == 0 {
			magnitude = 1 << 9
		}
		magnitude |= float16Infinity
	case magnitude < float16Rebias+1<<23:
		// The last place of 0.5 is that of a subnormal Float16, so the addition rounds.
		magnitude = math.Float32bits(math.Float32frombits(magnitude)+0.5) - math.Float32bits(0.5)
	default:
		magnitude = min(shiftToNearestEven(magnitude-float16Rebias, float16Shift), float16Infinity)
	}
	return Float16FromBits(uint16(sign | magnitude))
}

// Float32 returns h, which is exact.
func (h Float16) Float32() float32 {
	sign, magnitude := uint32(h.bits&float16Sign)<<16, uint32(h.bits&^float16Sign)
	switch {
	case magnitude >= float16Infinity:
		magnitude = magnitude<<float16Shift | float32Infinity
	case magnitude <= float16Fraction:
		magnitude = math.Float32bits(float32(magnitude) * 0x1p-24)
	default:
		magnitude = magnitude<<float16Shift + float16Rebias
	}
	return math.Float32frombits(sign | magnitude)
}

// ToBFloat16 rounds x to nearest, with ties to even. A NaN stays one, with its sign and
// the top of its payload.
func ToBFloat16(x float32) BFloat16 {
	bits := math.Float32bits(x)
	if bits&^float32Sign <= float32Infinity {
		return BFloat16FromBits(uint16(shiftToNearestEven(bits, 16)))
	}
	if bits>>16&0x7f == 0 {
		bits |= 1 << 22
	}
	return BFloat16FromBits(uint16(bits >> 16))
}

// Float32 returns h, which is exact.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h.bits) << 16) }

// Float16FromBits returns the number with that representation.
func Float16FromBits(bits uint16) Float16 { return Float16{typesig.Float16Bits(bits)} }

// BFloat16FromBits returns the number with that representation.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{typesig.BFloat16Bits(bits)} }

// Bits returns h's representation.
func (h Float16) Bits() uint16 { return uint16(h.bits) }

// Bits returns h's representation.
func (h BFloat16) Bits() uint16 { return uint16(h.bits) }

// String formats h as a float32.
func (h Float16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }

// String formats h as a float32.
func (h BFloat16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', -1, 32) }

// GobEncode lets h be a part of an object.
func (h Float16) GobEncode() ([]byte, error) {
	return binary.BigEndian.AppendUint16(nil, h.Bits()), nil
}

// GobEncode lets h be a part of an object.
func (h BFloat16) GobEncode() ([]byte, error) {
	return binary.BigEndian.AppendUint16(nil, h.Bits()), nil
}

// GobDecode undoes GobEncode.
func (h *Float16) GobDecode(encoded []byte) error { return decodeHalf(&h.bits, encoded) }

// GobDecode undoes GobEncode.
func (h *BFloat16) GobDecode(encoded []byte) error { return decodeHalf(&h.bits, encoded) }

func decodeHalf[Bits ~uint16](bits *Bits, encoded []byte) error {
	if len(encoded) != 2 {
		return errs.New(errs.ErrType, "a half float has 2 bytes, not %d", len(encoded))
	}
	*bits = Bits(binary.BigEndian.Uint16(encoded))
	return nil
}
