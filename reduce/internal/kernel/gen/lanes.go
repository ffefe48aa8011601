package main

import "github.com/mmcloughlin/avo/build"

// A lane is an element of a vector, with the instructions that work on it. Those
// of 64-bit integers, add aside, need AVX-512.
type lane struct {
	name               string
	bits               int
	add, mul, min, max instruction
	compare            instruction // floats only
	unsigned           *lane       // signed integers only
	infinity           uint64      // half floats only
}

var (
	u8  = &lane{name: "U8", bits: 8, add: build.VPADDB, min: build.VPMINUB, max: build.VPMAXUB}
	u16 = &lane{name: "U16", bits: 16, add: build.VPADDW, mul: build.VPMULLW, min: build.VPMINUW, max: build.VPMAXUW}
	u32 = &lane{name: "U32", bits: 32, add: build.VPADDD, mul: build.VPMULLD, min: build.VPMINUD, max: build.VPMAXUD}
	u64 = &lane{name: "U64", bits: 64, add: build.VPADDQ, mul: build.VPMULLQ, min: build.VPMINUQ, max: build.VPMAXUQ}

	i8  = &lane{name: "I8", bits: 8, min: build.VPMINSB, max: build.VPMAXSB, unsigned: u8}
	i16 = &lane{name: "I16", bits: 16, min: build.VPMINSW, max: build.VPMAXSW, unsigned: u16}
	i32 = &lane{name: "I32", bits: 32, min: build.VPMINSD, max: build.VPMAXSD, unsigned: u32}
	i64 = &lane{name: "I64", bits: 64, min: build.VPMINSQ, max: build.VPMAXSQ, unsigned: u64}

	f32 = &lane{name: "F32", bits: 32, add: build.VADDPS, mul: build.VMULPS, min: build.VMINPS, max: build.VMAXPS, compare: build.VCMPPS}
	f64 = &lane{name: "F64", bits: 64, add: build.VADDPD, mul: build.VMULPD, min: build.VMINPD, max: build.VMAXPD, compare: build.VCMPPD}
)

// A kind is a constant of package typesig, and the lanes that it fills.
type kind struct {
	name string
	lane *lane
}

var (
	integers = []kind{
		{"Uint8", u8}, {"Uint16", u16}, {"Uint32", u32}, {"Uint64", u64},
		{"Int8", i8}, {"Int16", i16}, {"Int32", i32}, {"Int64", i64},
	}
	floats    = []kind{{"Float32", f32}, {"Float64", f64}}
	complexes = []kind{{"Complex64", f32}, {"Complex128", f64}}
	booleans  = []kind{{"Bool", u8}}
)

// These map a lane to the one whose loop serves it, so that no loop is written twice.

func itself(l *lane) *lane { return l }
func bytewise(*lane) *lane { return u8 }

func signless(l *lane) *lane {
	if l.unsigned != nil {
		return l.unsigned
	}
	return l
}
