package mpi

import "github.com/mica-mpi/mica/datatype"

// Float16 is an IEEE 754 binary16 number: 11 significant bits, up to 65504. Its methods
// Float32 and Bits give its value and its representation. Sum, Prod, Min, Max, MinLoc and
// MaxLoc treat it, and any type defined from it, as a float; each step rounds to nearest even.
type Float16 = datatype.Float16

// BFloat16 is the upper half of a float32: 8 significant bits, and the same range. It is
// used as [Float16] is.
type BFloat16 = datatype.BFloat16

// ToFloat16 rounds x to nearest, with ties to even. From 65520 up that gives infinity.
func ToFloat16(x float32) Float16 { return datatype.ToFloat16(x) }

// ToBFloat16 rounds x to nearest, with ties to even.
func ToBFloat16(x float32) BFloat16 { return datatype.ToBFloat16(x) }

// Float16FromBits returns the number with that representation.
func Float16FromBits(bits uint16) Float16 { return datatype.Float16FromBits(bits) }

// BFloat16FromBits returns the number with that representation.
func BFloat16FromBits(bits uint16) BFloat16 { return datatype.BFloat16FromBits(bits) }
