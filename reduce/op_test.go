package reduce_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/reduce"
)

// digits is a decimal number and ten to the power of its length.
type digits struct{ V, P int64 }

var concatenate = reduce.NewOp(func(in, inout []digits) {
	for i, a := range in {
		inout[i] = digits{a.V*inout[i].P + inout[i].V, a.P * inout[i].P}
	}
}, false)

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q of class %q", err, text, class)
	}
}

func structOf(a, b *datatype.Type) *datatype.Type {
	return datatype.Struct([]int{1, 2}, []int{0, 64}, []*datatype.Type{a, b})
}

func TestBindAccepts(t *testing.T) {
	pair, loc := datatype.For[digits](), datatype.For[reduce.Loc[float32]]()
	for _, tc := range []struct {
		op           *reduce.Op
		t            *datatype.Type
		elementBytes int
	}{
		{reduce.Sum, datatype.Vector(3, 2, 5, datatype.For[[4]float32]()), 4},
		{reduce.Prod, datatype.For[complex128](), 16},
		{reduce.Max, structOf(datatype.For[time.Duration](), pair), 8},
		{reduce.Band, datatype.Contiguous(0, datatype.For[int16]()), 2},
		{reduce.Sum, datatype.Struct([]int{0, 1}, []int{0, 0}, []*datatype.Type{loc, pair}), 8},
		{reduce.MinLoc, structOf(loc, datatype.For[[2]reduce.Loc[float32]]()), 16},
		{reduce.MaxLoc, datatype.Buffer{}.Type(), 1},
		{reduce.Land, datatype.For[struct{}](), 1},
		{concatenate, datatype.Buffer{}.Type(), 16},
		{concatenate, datatype.Indexed([]int{1}, []int{3}, datatype.For[[2]digits]()), 16},
		{concatenate, structOf(pair, datatype.For[struct{ A, B digits }]()), 16},
	} {
		k, err := tc.op.Bind(tc.t)
		if err != nil || k.ElementBytes() != tc.elementBytes || tc.op.Commutative() != (tc.op != concatenate) || k.Apply(nil, nil, nil) != nil {
			t.Errorf("%v on %v: elements of %d bytes, %v; want %d", tc.op, tc.t, k.ElementBytes(), err, tc.elementBytes)
		}
	}
}

func TestBindRefuses(t *testing.T) {
	integer, float := datatype.For[int64](), datatype.For[float64]()
	for _, tc := range []struct {
		op   *reduce.Op
		t    *datatype.Type
		text string
	}{
		{nil, integer, "nil"},
		{new(reduce.Op), datatype.Buffer{}.Type(), "zero"},
		{reduce.Sum, datatype.For[bool](), "Sum has no meaning on bool; it applies to integers"},
		{reduce.Sum, structOf(integer, float), "mixed types"},
		{reduce.Band, datatype.Contiguous(0, float), "holds float64"},
		{reduce.Bor, datatype.For[bool](), "Bor"},
		{reduce.Lor, float, "Lor"},
		{reduce.Min, datatype.For[complex64](), "Min"},
		{reduce.MinLoc, datatype.For[digits](), "Loc values"},
		{reduce.MinLoc, datatype.For[reduce.Loc[complex64]](), "Loc values"},
		{reduce.MaxLoc, structOf(datatype.For[reduce.Loc[int]](), integer), "Loc values"},
		{concatenate, datatype.Contiguous(2, integer), "built from"},
		{concatenate, structOf(datatype.For[digits](), integer), "NewOp[reduce_test.digits](non-commutative)"},
		{reduce.NewOp[int64](nil, true), integer, "is nil"},
		{reduce.NewOp(func(_, _ []string) {}, true), datatype.Buffer{}.Type(), "pointers"},
	} {
		_, err := tc.op.Bind(tc.t)
		wantError(t, err, errs.ErrOp, tc.text)
	}
	_, err := reduce.Sum.Bind(nil)
	wantError(t, err, errs.ErrType, "nil")
}

func TestApplyRefusesBadLengths(t *testing.T) {
	data := make([]byte, 32)
	for _, op := range []*reduce.Op{reduce.Sum, concatenate} {
		k := bind[digits](t, op)
		wantError(t, k.Apply(data, data[:16], data), errs.ErrCount, "16 and 32")
		wantError(t, k.Apply(data[:20], data[:20], data[:20]), errs.ErrCount, "multiple")
	}
	wantError(t, reduce.Kernel{}.Apply(data, data, data), errs.ErrOp, "no data")
}

func TestUserOperatorKeepsOrderInAnyGoroutine(t *testing.T) {
	var group sync.WaitGroup
	for _, n := range []int{1, 1024, 1025, 5000} {
		group.Go(func() {
			var left, right, want []digits
			for i := range int64(n) {
				left, right, want = append(left, digits{i, 1e4}), append(right, digits{i % 7, 10}), append(want, digits{10*i + i%7, 1e5})
			}
			if got := combine(t, concatenate, left, right); !slices.Equal(got, want) {
				t.Errorf("%d elements are wrong", n)
			}
		})
	}
	group.Wait()
}

func TestUserOperatorOnLargeElements(t *testing.T) {
	type large [20000]byte
	op := reduce.NewOp(func(in, inout []large) {
		for i := range in {
			inout[i][0] = in[i][19999] - inout[i][0]
		}
	}, false)
	got := combine(t, op, []large{{19999: 9}, {19999: 7}}, []large{{1}, {2}})
	if !slices.Equal(got, []large{{8}, {5}}) {
		t.Errorf("got %d and %d", got[0][0], got[1][0])
	}
}

func TestUserPanicIsReturned(t *testing.T) {
	k := bind[byte](t, reduce.NewOp(func(_, _ []byte) { panic("out of range") }, true))
	left, right := []byte{1}, []byte{2}
	for _, dst := range [][]byte{left, right, {0}} {
		wantError(t, k.Apply(dst, left, right), errs.ErrOp, "panicked: out of range")
	}
}

func TestBindAndApplyAllocateNothing(t *testing.T) {
	left, right := make([]byte, 4096+16), make([]byte, 4096+16)
	for _, op := range []*reduce.Op{reduce.Sum, concatenate} {
		// The race detector drops a quarter of what is pooled. The average
		// rounds that down, and would still show one allocation a call.
		if n := testing.AllocsPerRun(1000, func() {
			k, _ := op.Bind(datatype.For[digits]())
			_ = k.Apply(left, left, right)
			_ = k.Apply(right, left, right)
		}); n != 0 {
			t.Errorf("%v: %v allocations", op, n)
		}
	}
}

func BenchmarkBind(b *testing.B) {
	t := datatype.For[float64]()
	for b.Loop() {
		_, _ = reduce.Sum.Bind(t)
	}
}

func BenchmarkSumOneFloat(b *testing.B) {
	k, dst, left, right := bind[float64](b, reduce.Sum), make([]byte, 8), make([]byte, 8), make([]byte, 8)
	for b.Loop() {
		_ = k.Apply(dst, left, right)
	}
}
