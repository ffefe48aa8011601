package datatype_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

var int32Type = datatype.For[int32]()

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q of class %q", err, text, class)
	}
}

func TestBadArgumentsGiveInvalidTypes(t *testing.T) {
	one, two := []int{1}, []int{1, 1}
	for _, tc := range []struct {
		t    *datatype.Type
		text string
	}{
		{nil, "is nil"},
		{datatype.For[string](), "holds pointers"},
		{datatype.For[[2]struct{ P *int }](), "holds pointers"},
		{datatype.Contiguous(-1, int32Type), "Contiguous: count -1 is negative"},
		{datatype.Contiguous(0, nil), "element type is nil"},
		{datatype.Contiguous(2, datatype.Vector(1, -2, 1, int32Type)), "Vector: block length -2"},
		{datatype.Contiguous(math.MaxInt/2, int32Type), "exceeds"},
		{datatype.Vector(2, 1, math.MaxInt/2, int32Type), "exceeds"},
		{datatype.Vector(math.MaxInt, 2, 0, int32Type), "exceeds"},
		{datatype.HVector(3, 1, math.MinInt, int32Type), "exceeds"},
		{datatype.Indexed(one, two, int32Type), "1 block lengths but 2 displacements"},
		{datatype.Indexed([]int{-3}, one, int32Type), "-3 is negative"},
		{datatype.HIndexed(two, []int{math.MinInt, math.MaxInt - 4}, int32Type), "exceeds"},
		{datatype.Struct(one, one, nil), "0 types"},
		{datatype.Struct(one, one, []*datatype.Type{nil}), "is nil"},
		{datatype.Subarray(nil, nil, nil, int32Type), "no dimensions"},
		{datatype.Subarray(two, two, one, int32Type), "1 starts"},
		{datatype.Subarray(two, two, []int{0, 1}, int32Type), "dimension 1"},
		{datatype.Subarray(one, one, []int{-1}, int32Type), "start -1"},
		{datatype.Subarray([]int{2, math.MaxInt}, two, two, int32Type), "exceeds"},
		{datatype.Resized(int32Type, math.MinInt, -4), "exceeds"},
		{datatype.Contiguous(3, datatype.Resized(int32Type, 0, math.MinInt/2-1)), "exceeds"},
		{datatype.Resized(int32Type, math.MaxInt, 4), "exceeds"},
	} {
		wantError(t, tc.t.Err(), errs.ErrType, tc.text)
		wantError(t, datatype.View([]int32{}, 0, tc.t).Err(), errs.ErrType, tc.text)
		if tc.t.Size() != 0 || tc.t.Extent() != 0 || tc.t.LowerBound() != 0 || tc.t.String() != "invalid datatype" {
			t.Errorf("%q: the invalid type %v has a size or bounds", tc.text, tc.t)
		}
	}
}

func TestZeroTypeHoldsNoData(t *testing.T) {
	b := datatype.View([]byte{1}, 3, datatype.Vector(2, 2, 2, new(datatype.Type)))
	if b.Err() != nil || b.Len() != 0 || b.Count() != 3 {
		t.Errorf("got %d elements, %d bytes, %v", b.Count(), b.Len(), b.Err())
	}
}

func TestHugeCountsStayLoops(t *testing.T) {
	pair := datatype.Struct([]int{1, 1}, []int{2, 0}, []*datatype.Type{datatype.For[int8](), datatype.For[uint8]()})
	huge := datatype.HVector(1<<31, 1, 0, datatype.HVector(1<<29, 1, 0, pair))
	b := datatype.View([]byte{7, 8, 9}, 1, huge)
	got := make([]byte, 4)
	if b.PackAt(got, 1<<61-3); b.Len() != 1<<61 || !slices.Equal(got, []byte{7, 9, 7, 0}) {
		t.Errorf("%d bytes end in %v", b.Len(), got)
	}
	if !accepts(datatype.View([]byte{0, 0, 0}, 1, pair), signature(b), b.Len()) {
		t.Error("a pair does not accept a long array of pairs")
	}
	wantError(t, datatype.View([]byte{7, 8, 9}, 4, datatype.Resized(huge, 0, 0)).Err(), errs.ErrCount, "more bytes than an int")
}

func TestDeepNesting(t *testing.T) {
	const depth = 5000
	nested := datatype.For[uint8]()
	for range depth {
		nested = datatype.Struct([]int{1, 1}, []int{1, 0}, []*datatype.Type{datatype.Contiguous(1, nested), datatype.For[int8]()})
	}
	memory, got := seeded(1).bytes(depth+1), make([]byte, depth+1)
	datatype.View(memory, 1, nested).PackAt(got, 0)
	if slices.Reverse(got); !slices.Equal(got, memory) {
		t.Error("the nested type does not reverse its bytes")
	}
	for range depth {
		nested = datatype.Contiguous(1, nested)
	}
	if len(nested.String()) > 200 {
		t.Errorf("the name takes %d bytes", len(nested.String()))
	}
}

func TestForGivesOneTypeToAllGoroutines(t *testing.T) {
	type fresh struct{ X, Y float32 }
	var group sync.WaitGroup
	types := make([]*datatype.Type, 8)
	for i := range types {
		group.Go(func() { types[i] = datatype.For[fresh]() })
	}
	group.Wait()
	if len(slices.Compact(types)) != 1 || types[0].Size() != 8 {
		t.Errorf("got %v", types)
	}
}

func signature(b datatype.Buffer) typesig.Signature {
	return typesig.ContentOf(b.Type()).Signature(b.Len())
}

func accepts(b datatype.Buffer, s typesig.Signature, bytes int) bool {
	return typesig.ContentOf(b.Type()).Accepts(s, bytes)
}

func TestSignatures(t *testing.T) {
	for _, tc := range []struct {
		b     datatype.Buffer
		name  string
		count int
		ok    bool
	}{
		{datatype.Slice(make([]time.Duration, 3)), "int64", 3, true},
		{datatype.Slice(make([]int, 3)), "int64", 3, true},
		{datatype.Slice(make([]struct{ X, Y [2]float32 }, 3)), "float32", 12, true},
		{datatype.Slice(make([]complex64, 3)), "complex64", 3, true},
		{datatype.Slice(make([]padded, 3)), "mixed types", 0, false},
		{datatype.Buffer{}, "untyped data", 0, true},
	} {
		s := signature(tc.b)
		if n, ok := s.Count(tc.b.Len()); !strings.HasPrefix(s.String(), tc.name) || n != tc.count || ok != tc.ok {
			t.Errorf("%v: got %v, %d, %v; want %+v", tc.b.Type(), s, n, ok, tc)
		}
		if _, ok := s.Count(tc.b.Len() + 1); ok {
			t.Errorf("%v: a partial element was counted", s)
		}
	}
	floats := signature(datatype.Slice(make([]float64, 2)))
	if none := datatype.Slice([]int32{}); accepts(none, floats, 16) || !accepts(none, floats, 0) {
		t.Error("int32 must accept float64 only in an empty message")
	}
}

// Open MPI 5 and MPICH 5 both give these bounds.
func TestBoundsWithNegativeExtents(t *testing.T) {
	bytes, floats, doubles := datatype.For[byte](), datatype.For[float32](), datatype.For[float64]()
	for _, tc := range []struct {
		t                  *datatype.Type
		lowerBound, extent int
	}{
		{datatype.Contiguous(3, datatype.Resized(datatype.Contiguous(2, bytes), 4, -5)), -6, 5},
		{datatype.Resized(bytes, -5, -3), -5, -3},
		{datatype.Contiguous(3, datatype.Resized(floats, -4, -11)), -26, 11},
		{datatype.Vector(2, 2, -3, datatype.Resized(floats, 8, -2)), 6, 6},
		{datatype.Vector(3, 2, -4, datatype.Resized(doubles, -2, -11)), -13, 88},
		{datatype.Indexed([]int{3}, []int{3}, datatype.Contiguous(3, datatype.Resized(floats, -4, -9))), 5, 27},
		{datatype.HIndexed([]int{1, 2}, []int{-3, -4}, datatype.Resized(doubles, 8, -4)), 0, 1},
	} {
		if tc.t.Err() != nil || tc.t.LowerBound() != tc.lowerBound || tc.t.Extent() != tc.extent {
			t.Errorf("%v has lower bound %d and extent %d (%v), want %d and %d", tc.t, tc.t.LowerBound(), tc.t.Extent(), tc.t.Err(), tc.lowerBound, tc.extent)
		}
	}
}

func TestUnusedStridesAndDisplacementsMayBeHuge(t *testing.T) {
	for _, typ := range []*datatype.Type{
		datatype.Vector(1, 1, math.MaxInt, int32Type),
		datatype.Indexed([]int{0, 1}, []int{math.MinInt, 0}, int32Type),
	} {
		if typ.Err() != nil || typ.Extent() != 4 {
			t.Errorf("%v has extent %d (%v), want 4", typ, typ.Extent(), typ.Err())
		}
	}
}
