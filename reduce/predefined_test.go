package reduce_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/reduce"
)

func bytesOf[T any](s []T) []byte {
	memory, _ := datatype.Slice(s).Contiguous()
	return memory
}

func bind[T any](t testing.TB, op *reduce.Op) reduce.Kernel {
	t.Helper()
	k, err := op.Bind(datatype.For[T]())
	if err != nil {
		t.Fatal(err)
	}
	return k
}

// combine returns left op right, and checks that it is the same wherever dst lies.
func combine[T any](t *testing.T, op *reduce.Op, left, right []T) []T {
	t.Helper()
	k := bind[T](t, op)
	l, r, dst := slices.Clone(left), slices.Clone(right), make([]T, len(left))
	apply := func(dst, left, right []T) {
		if err := k.Apply(bytesOf(dst), bytesOf(left), bytesOf(right)); err != nil {
			t.Fatal(err)
		}
	}
	same := func(a, b []T) bool { return bytes.Equal(bytesOf(a), bytesOf(b)) }
	apply(dst, l, r)
	if apply(l, l, r); !same(l, dst) || !same(r, right) {
		t.Fatalf("%v on %T onto the left operand differs, or wrote the right", op, left)
	}
	copy(l, left)
	if apply(r, l, r); !same(r, dst) || !same(l, left) {
		t.Fatalf("%v on %T onto the right operand differs, or wrote the left", op, left)
	}
	return dst
}

// check compares operators with Go's own, on every pair of values. Results are
// compared as text, which tells the zeros apart and takes all NaNs as one.
func check[T any](t *testing.T, values []T, oracles map[*reduce.Op]func(a, b T) T) {
	t.Helper()
	var left, right []T
	for _, a := range values {
		for _, b := range values {
			left, right = append(left, a), append(right, b)
		}
	}
	for op, oracle := range oracles {
		for i, got := range combine(t, op, left, right) {
			single := combine(t, op, left[i:i+1], right[i:i+1])[0]
			if want := fmt.Sprint(oracle(left[i], right[i])); fmt.Sprint(got) != want || fmt.Sprint(single) != want {
				t.Fatalf("%v(%v, %v) on %T is %v, or %v alone; want %s", op, left[i], right[i], got, got, single, want)
			}
		}
	}
}

func checkIntegers[T ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	topBit := T(1) << (8*datatype.For[T]().Size() - 1)
	values := []T{0, 1, 2, ^T(0), topBit, topBit - 1}
	for range 7 {
		values = append(values, T(random.Uint64()))
	}
	truth := map[bool]T{true: 1}
	check(t, values, map[*reduce.Op]func(a, b T) T{
		reduce.Sum:  func(a, b T) T { return a + b },
		reduce.Prod: func(a, b T) T { return a * b },
		reduce.Min:  func(a, b T) T { return min(a, b) },
		reduce.Max:  func(a, b T) T { return max(a, b) },
		reduce.Land: func(a, b T) T { return truth[a != 0 && b != 0] },
		reduce.Lor:  func(a, b T) T { return truth[a != 0 || b != 0] },
		reduce.Lxor: func(a, b T) T { return truth[(a != 0) != (b != 0)] },
		reduce.Band: func(a, b T) T { return a & b },
		reduce.Bor:  func(a, b T) T { return a | b },
		reduce.Bxor: func(a, b T) T { return a ^ b },
	})
}

func TestIntegers(t *testing.T) {
	for _, test := range []func(*testing.T){
		checkIntegers[int8], checkIntegers[int16], checkIntegers[int32], checkIntegers[int64], checkIntegers[int],
		checkIntegers[uint8], checkIntegers[uint16], checkIntegers[uint32], checkIntegers[uint64], checkIntegers[uint],
		checkIntegers[uintptr], checkIntegers[time.Duration],
	} {
		test(t)
	}
}

var negativeZero = math.Copysign(0, -1)

func checkFloats[T float32 | float64](t *testing.T) {
	values := []T{0, T(negativeZero), 1, -1, 0.1, 3e38, 1e-45, T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN()), -7.25}
	check(t, values, map[*reduce.Op]func(a, b T) T{
		reduce.Sum:  func(a, b T) T { return a + b },
		reduce.Prod: func(a, b T) T { return a * b },
		reduce.Min:  func(a, b T) T { return min(a, b) },
		reduce.Max:  func(a, b T) T { return max(a, b) },
	})
}

func checkComplex[T complex64 | complex128](t *testing.T) {
	check(t, []T{0, 1, 1i, 2.5 - 3i, -4097 + 0.5i, T(complex(math.Inf(1), 1)), T(complex(1, math.NaN()))}, map[*reduce.Op]func(a, b T) T{
		reduce.Sum:  func(a, b T) T { return a + b },
		reduce.Prod: func(a, b T) T { return a * b },
	})
}

func TestFloatsAndComplexNumbers(t *testing.T) {
	checkFloats[float32](t)
	checkFloats[float64](t)
	checkComplex[complex64](t)
	checkComplex[complex128](t)
}

func TestBooleans(t *testing.T) {
	check(t, slices.Repeat([]bool{false, true}, 7), map[*reduce.Op]func(a, b bool) bool{
		reduce.Land: func(a, b bool) bool { return a && b },
		reduce.Lor:  func(a, b bool) bool { return a || b },
		reduce.Lxor: func(a, b bool) bool { return a != b },
	})
}

func checkDoubles[T comparable](t *testing.T, value, want T) {
	in := slices.Repeat([]T{value}, 67)
	if got := combine(t, reduce.Sum, in, in); !slices.Equal(got, slices.Repeat([]T{want}, 67)) {
		t.Errorf("%T %v doubled is %v, want %v", value, value, got, want)
	}
}

func TestSumsWrapInEveryPosition(t *testing.T) {
	checkDoubles[int8](t, 100, -56)
	checkDoubles[uint8](t, 200, 144)
	checkDoubles[int16](t, 20000, -25536)
	checkDoubles(t, [3]int8{1, 100, -2}, [3]int8{2, -56, -4})
	checkDoubles(t, struct{ X, Y float32 }{1, 2}, struct{ X, Y float32 }{2, 4})
}

func TestMinKeepsNaNInEveryPosition(t *testing.T) {
	fill := func(x float64) []float64 { return slices.Repeat([]float64{x}, 67) }
	got := fill(1)
	for _, x := range []float64{math.NaN(), 3, 4} {
		got = combine(t, reduce.Min, got, fill(x))
	}
	if !bytes.Equal(bytesOf(got), bytesOf(fill(math.NaN()))) {
		t.Errorf("got %v", got)
	}
}

func checkLocs[T int8 | uint16 | time.Duration | float32 | float64](t *testing.T, values ...T) {
	var locs []reduce.Loc[T]
	for i, v := range values {
		locs = append(locs, reduce.Loc[T]{Value: v, Index: i}, reduce.Loc[T]{Value: v, Index: -1 - i})
	}
	oracle := func(best func(a, b T) T) func(a, b reduce.Loc[T]) reduce.Loc[T] {
		return func(a, b reduce.Loc[T]) reduce.Loc[T] {
			if b.Index < a.Index {
				a, b = b, a
			}
			if a.Value == best(a.Value, b.Value) || math.IsNaN(float64(a.Value)) {
				return a
			}
			return b
		}
	}
	check(t, locs, map[*reduce.Op]func(a, b reduce.Loc[T]) reduce.Loc[T]{
		reduce.MinLoc: oracle(func(a, b T) T { return min(a, b) }),
		reduce.MaxLoc: oracle(func(a, b T) T { return max(a, b) }),
	})
}

func TestLocs(t *testing.T) {
	checkLocs[int8](t, -128, 0, 127)
	checkLocs[uint16](t, 0, 1, 65535)
	checkLocs(t, -time.Hour, 0, time.Second)
	checkLocs(t, float32(math.NaN()), -1, 2)
	checkLocs(t, 0, negativeZero, math.NaN(), math.Inf(-1), 2)
}
