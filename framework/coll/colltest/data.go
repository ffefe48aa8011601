package colltest

import (
	"encoding/binary"
	"math"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// dataKind is a type of element, with an operator if it is to be reduced.
type dataKind struct {
	name    string
	element *datatype.Type
	bytes   int
	op      *mpi.Op
	// fold is the oracle's operator: it sets the element left to left op right.
	fold func(left, right []byte)
	// shape, if not nil, turns random bits into a suitable 32-bit word.
	shape func(uint32) uint32
	// inexact data is float32, whose sum depends on the order of the operands.
	inexact bool
}

var (
	movedKinds = []*dataKind{
		{name: "uint32", element: datatype.For[uint32](), bytes: 4},
		{name: "uint8", element: datatype.For[uint8](), bytes: 1},
	}
	reducedKinds = []*dataKind{
		{name: "uint32 Sum", element: datatype.For[uint32](), bytes: 4, op: mpi.Sum, fold: foldSum},
		userKind("a non-commutative operator", multiply, false),
		userKind("a commutative user's operator", blend, true),
		{name: "float32 Sum", element: datatype.For[float32](), bytes: 4, op: mpi.Sum, fold: foldFloat, shape: shapeFloat, inexact: true},
	}
)

func word(b []byte, i int) uint32       { return binary.NativeEndian.Uint32(b[4*i:]) }
func setWord(b []byte, i int, w uint32) { binary.NativeEndian.PutUint32(b[4*i:], w) }
func float(b []byte, i int) float32     { return math.Float32frombits(word(b, i)) }

func foldSum(left, right []byte) { setWord(left, 0, word(left, 0)+word(right, 0)) }

func foldFloat(left, right []byte) {
	setWord(left, 0, math.Float32bits(float(left, 0)+float(right, 0)))
}

// shapeFloat gives positive numbers of like size, whose sums round, and a rare
// NaN with a payload of its own.
func shapeFloat(bits uint32) uint32 {
	const eighth, quietNaN, mantissa = 0x3e000000, 0x7fc00000, 1<<23 - 1
	if bits>>26 == 0 {
		return quietNaN | bits&mantissa
	}
	return eighth + bits>>6
}

// nearly reports whether two sums of positive numbers differ by rounding alone.
func nearly(got, want float32) bool {
	if math.IsNaN(float64(want)) {
		return math.IsNaN(float64(got))
	}
	return math.Abs(float64(got-want)) <= 1e-5*float64(want)
}

// triple is an element whose size is no power of two, and that a cut would spoil.
type triple [3]uint32

// multiply is the product of the matrices [[t0 t1] [0 t2]], modulo 2³².
func multiply(a, b triple) triple { return triple{a[0] * b[0], a[0]*b[1] + a[1]*b[2], a[2] * b[2]} }

func blend(a, b triple) triple { return triple{a[0] + b[0], a[1] ^ b[1], a[2] * b[2]} }

func userKind(name string, f func(a, b triple) triple, commutative bool) *dataKind {
	apply := func(in, inout []triple) {
		for i := range inout {
			inout[i] = f(in[i], inout[i])
		}
	}
	load := func(b []byte) triple { return triple{word(b, 0), word(b, 1), word(b, 2)} }
	fold := func(left, right []byte) {
		for i, w := range f(load(left), load(right)) {
			setWord(left, i, w)
		}
	}
	odd := func(bits uint32) uint32 { return bits | 1 } // so that no product decays to zero
	return &dataKind{name: name, element: datatype.For[triple](), bytes: 12, op: mpi.NewOp(apply, commutative), fold: fold, shape: odd}
}

// input returns count elements, from first on, of one of the blocks that a rank
// sends. Any rank can work out any other's.
func (d *dataKind) input(seed uint64, id, block, first, count int) []byte {
	const golden = 0x9e3779b97f4a7c15
	stream := scramble(seed<<40 ^ uint64(id)<<20 ^ uint64(block))
	start, end := first*d.bytes, (first+count)*d.bytes
	words := (end+3)/4 - start/4
	data := make([]byte, 4*words)
	for i := range words {
		w := uint32(scramble(stream + golden*uint64(start/4+i)))
		if d.shape != nil {
			w = d.shape(w)
		}
		setWord(data, i, w)
	}
	return data[start%4:][:end-start]
}

// scramble is the finalizer of SplitMix64. A generator would not do: a rank
// needs others' input from the middle.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
