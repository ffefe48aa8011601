package mpi_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

type halfFloat interface {
	comparable
	Float32() float32
	Bits() uint16
}

// halfFormat describes a format by its definition, for an oracle in float64.
type halfFormat[T halfFloat] struct {
	fractionBits, bias int
	from               func(float32) T
	fromBits           func(uint16) T
}

var (
	binary16 = halfFormat[mpi.Float16]{10, 15, mpi.ToFloat16, mpi.Float16FromBits}
	bfloat16 = halfFormat[mpi.BFloat16]{7, 127, mpi.ToBFloat16, mpi.BFloat16FromBits}
)

func (f halfFormat[T]) value(bits uint16) float64 {
	exponent, fraction := int(bits&0x7fff>>f.fractionBits), float64(bits%(1<<f.fractionBits))
	x := math.Inf(1)
	if fraction != 0 {
		x = math.NaN()
	}
	if exponent == 0 {
		x = math.Ldexp(fraction, 1-f.bias-f.fractionBits)
	} else if exponent <= 2*f.bias {
		x = math.Ldexp(fraction+math.Ldexp(1, f.fractionBits), exponent-f.bias-f.fractionBits)
	}
	return math.Copysign(x, float64(int16(bits)))
}

func (f halfFormat[T]) round(x float64) float64 {
	_, exponent := math.Frexp(x)
	lastPlace := max(exponent-1, 1-f.bias) - f.fractionBits
	if x = math.Ldexp(math.RoundToEven(math.Ldexp(x, -lastPlace)), lastPlace); math.Abs(x) >= math.Ldexp(2, f.bias) {
		return x * math.Inf(1)
	}
	return x
}

func sameFloat(got float32, want float64) bool {
	return math.Float64bits(float64(got)) == math.Float64bits(want) || got != got && want != want
}

func (f halfFormat[T]) testConversions(t *testing.T) {
	for i := range 1 << 16 {
		h := f.fromBits(uint16(i))
		if x := h.Float32(); h.Bits() != uint16(i) || !sameFloat(x, f.value(uint16(i))) || f.from(x) != h {
			t.Fatalf("%#x is %v and comes back as %#x; want %v", i, x, f.from(x).Bits(), f.value(uint16(i)))
		}
		// The ties, their neighbors, and any float32 with these upper bits.
		tie := math.Float32bits(float32((f.value(uint16(i)) + f.value(uint16(i+1))) / 2))
		upper := uint32(i) << 16
		for _, bits := range []uint32{tie - 1, tie, tie + 1, upper, upper | 1, upper | 0x7fff, upper | 0x8000, upper | 0xefff, upper | 0xf000} {
			if x := math.Float32frombits(bits); !sameFloat(f.from(x).Float32(), f.round(float64(x))) {
				t.Fatalf("%x rounds to %x, want %x", x, f.from(x).Float32(), f.round(float64(x)))
			}
		}
	}
}

func TestHalfConversionsOnEveryValue(t *testing.T) {
	t.Run("Float16", binary16.testConversions)
	t.Run("BFloat16", bfloat16.testConversions)
}

// testOperators pairs every value with near ones, where ties are common, and with any.
func (f halfFormat[T]) testOperators(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var operands [2][]T
	for i := range 3 << 16 {
		other := i ^ random.IntN(1<<(f.fractionBits+3))
		if i >= 2<<16 {
			other = random.Int()
		}
		operands[0], operands[1] = append(operands[0], f.fromBits(uint16(i))), append(operands[1], f.fromBits(uint16(other)))
	}
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		got := make([]T, len(operands[0]))
		for _, tc := range []struct {
			op    *mpi.Op
			apply func(a, b float64) float64
		}{
			{mpi.Sum, func(a, b float64) float64 { return a + b }},
			{mpi.Prod, func(a, b float64) float64 { return a * b }},
			{mpi.Min, func(a, b float64) float64 { return min(a, b) }},
			{mpi.Max, func(a, b float64) float64 { return max(a, b) }},
		} {
			if err := c.Allreduce(mpi.Slice(operands[c.Rank()]), mpi.Slice(got), tc.op); err != nil {
				return err
			}
			for i := c.Rank(); i < len(got); i += 2 {
				a, b := operands[0][i], operands[1][i]
				if want := f.round(tc.apply(float64(a.Float32()), float64(b.Float32()))); !sameFloat(got[i].Float32(), want) {
					return fmt.Errorf("%v(%v, %v) is %v, want %v", tc.op, a, b, got[i], want)
				}
			}
		}
		least, err := mpi.AllreduceValue(c, mpi.Loc[T]{Value: f.from(-1 - float32(c.Rank())), Index: c.Rank()}, mpi.MinLoc)
		_, bitwise := mpi.AllreduceValue(c, got[0], mpi.Band)
		return errors.Join(err, equal("MinLoc", least, mpi.Loc[T]{Value: f.from(-2), Index: 1}), hasClass(bitwise, mpi.ErrOp))
	})
}

func TestHalfOperatorsRoundOnce(t *testing.T) {
	t.Run("Float16", binary16.testOperators)
	t.Run("BFloat16", bfloat16.testOperators)
}

func TestHalfFloatsKeepTheirKind(t *testing.T) {
	type weight mpi.BFloat16
	type layer struct {
		Scale   mpi.Float16
		Weights []mpi.BFloat16
	}
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		sum, sumErr := mpi.AllreduceValue(c, weight(mpi.ToBFloat16(1.5)), mpi.Sum)
		object, objectErr := mpi.BcastObject(c, layer{mpi.ToFloat16(0.25), []mpi.BFloat16{{}, mpi.ToBFloat16(-7)}}, 0)
		other := 1 - c.Rank()
		_, mixed := c.Sendrecv(mpi.Ptr(new(mpi.Float16)), other, 0, mpi.Ptr(new(mpi.BFloat16)), other, 0)
		return errors.Join(sumErr, objectErr, equal("the sum", mpi.BFloat16(sum).Float32(), 3),
			equal("the object", fmt.Sprint(object), "{0.25 [0 -7]}"), hasClass(mixed, mpi.ErrType))
	})
}

func benchmarkElements[T any](b *testing.B, name string, op *mpi.Op, n int, from func(float32) T) {
	b.Run(fmt.Sprintf("%v/%d/%s", op, n, name), func(b *testing.B) {
		values := make([]T, 3*n)
		for i := range values {
			values[i] = from(float32(rand.NormFloat64()))
		}
		packed, _ := mpi.Slice(values).Contiguous()
		bytes := len(packed) / 3
		k, err := op.Bind(datatype.For[T]())
		for err == nil && b.Loop() {
			err = k.Apply(packed[:bytes], packed[bytes:2*bytes], packed[2*bytes:])
		}
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(1000*float64(b.Elapsed())/float64(b.N)/float64(n), "ps/element")
	})
}

// BenchmarkHalfFloats times the kernels from the first-level cache out to memory.
func BenchmarkHalfFloats(b *testing.B) {
	for _, op := range []*mpi.Op{mpi.Sum, mpi.Prod, mpi.Min, mpi.Max} {
		for _, n := range []int{1 << 10, 1 << 14, 1 << 18, 1 << 22} {
			benchmarkElements(b, "float32", op, n, func(x float32) float32 { return x })
			benchmarkElements(b, "Float16", op, n, mpi.ToFloat16)
			benchmarkElements(b, "BFloat16", op, n, mpi.ToBFloat16)
		}
	}
}
