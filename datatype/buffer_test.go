package datatype_test

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
)

func iota32(n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

func contents(b datatype.Buffer) []int32 {
	s := make([]int32, b.Len()/4)
	datatype.Copy(datatype.Slice(s).Span(), b.Span())
	return s
}

// column is one column of a matrix of 3 rows, resized to step to the next.
func column(columns int) *datatype.Type {
	return datatype.Resized(datatype.Vector(3, 1, columns, int32Type), 0, 4)
}

func TestBadBuffersAreEmpty(t *testing.T) {
	s := iota32(6)
	for _, tc := range []struct {
		b     datatype.Buffer
		class error
		text  string
	}{
		{datatype.Slice([]string{"x"}), errs.ErrType, "string holds pointers"},
		{datatype.Slice([][]int(nil)), errs.ErrType, "slice"},
		{datatype.View([]*int{nil}, 1, int32Type), errs.ErrType, "pointers"},
		{datatype.Ptr[int32](nil), errs.ErrBuffer, "is nil"},
		{datatype.View(s, -1, int32Type), errs.ErrCount, "-1 is negative"},
		{datatype.View(s[:4], 5, int32Type), errs.ErrBuffer, "room for 4"},
		{datatype.View(s, math.MaxInt, int32Type), errs.ErrBuffer, "outside"},
		{datatype.View(s, 1, column(3)), errs.ErrBuffer, "one takes 28"},
		{datatype.View(s, 1, datatype.Vector(2, 1, -1, int32Type)), errs.ErrBuffer, "4 bytes before"},
		{datatype.Slice(s).Sub(-1, 1), errs.ErrBuffer, "negative"},
		{datatype.Slice(s).Sub(7, 0), errs.ErrBuffer, "outside"},
		{datatype.Slice(s).Sub(math.MaxInt/2+1, 1), errs.ErrBuffer, "outside"},
		{datatype.Slice(s).Sub(2, 1).Sub(4, 1), errs.ErrBuffer, "outside"},
		{datatype.Buffer{}.Sub(0, 1), errs.ErrBuffer, "empty buffer"},
	} {
		wantError(t, tc.b.Err(), tc.class, tc.text)
		wantError(t, tc.b.Sub(0, 0).Err(), tc.class, tc.text)
		tc.b.UnpackAt([]byte{9, 9, 9, 9}, 0)
		if memory, _ := tc.b.Contiguous(); tc.b.Len() != 0 || tc.b.Count() != 0 || memory != nil || !slices.Equal(s, iota32(6)) {
			t.Errorf("%q: the buffer is not empty", tc.text)
		}
	}
}

func TestEmptyBuffers(t *testing.T) {
	overhanging := datatype.View(iota32(3), 2, datatype.Resized(int32Type, 0, 8))
	for i, b := range []datatype.Buffer{
		{}, datatype.InPlace, datatype.Bytes(nil), datatype.Slice(make([]struct{}, 5)),
		datatype.View([]int32(nil), 5, datatype.Contiguous(0, int32Type)),
		datatype.Slice(iota32(3)).Sub(3, 0), overhanging.Sub(2, 0), datatype.Buffer{}.Sub(0, 0),
	} {
		_, contiguous := b.Contiguous()
		if b.Err() != nil || b.Len() != 0 || b.Type() == nil || !contiguous || b.Same(b) || b.IsInPlace() != (i == 1) {
			t.Errorf("buffer %d, of %v, does not behave as empty: %v", i, b.Type(), b.Err())
		}
	}
}

func TestOffsetsAreClipped(t *testing.T) {
	for _, layout := range []*datatype.Type{datatype.Contiguous(3, int32Type), column(2)} {
		s := iota32(6)
		b, junk := datatype.View(s, 1, layout), slices.Repeat([]byte{0xff}, 64)
		for _, offset := range []int{math.MinInt, -1, 12, 13, math.MaxInt} {
			b.UnpackAt(junk, offset)
			span := datatype.Span{Buffer: b, Offset: offset, Bytes: math.MaxInt}
			datatype.Copy(span, datatype.Bytes(junk).Span())
			datatype.Copy(b.Span().Slice(offset, 4), datatype.Bytes(junk).Span())
			if memory, _ := span.Contiguous(); len(memory) > 0 || !slices.Equal(s, iota32(6)) {
				t.Fatalf("%v: offset %d reached memory", layout, offset)
			}
		}
		if b.UnpackAt(junk, 8); contents(b)[2] != -1 || s[3] != 3 || s[5] != 5 {
			t.Errorf("%v: a long source left %v", layout, s)
		}
	}
	data := []byte{0, 1, 2, 3, 4}
	if got, ok := datatype.Bytes(data).Span().Slice(1, 3).Slice(1, 9).Contiguous(); !ok || !slices.Equal(got, data[2:4]) {
		t.Errorf("a span of a span is %v", got)
	}
}

func TestCopyBetweenLongStridedLayouts(t *testing.T) {
	const n = 5000
	src, dst := iota32(2*n), make([]int32, 3*n)
	datatype.Copy(datatype.View(dst, 1, datatype.Vector(n, 1, 3, int32Type)).Span(),
		datatype.View(src, n, datatype.Resized(int32Type, 0, 8)).Span())
	for i := range n {
		if !slices.Equal(dst[3*i:3*i+3], []int32{int32(2 * i), 0, 0}) {
			t.Fatalf("element %d is %v", i, dst[3*i:3*i+3])
		}
	}
}

func TestSame(t *testing.T) {
	s := iota32(12)
	all := datatype.Slice(s)
	columns := datatype.View(s, 1, column(4))
	for i, tc := range []struct {
		a, b datatype.Buffer
		same bool
	}{
		{all, datatype.Slice(s), true},
		{all, datatype.Slice(iota32(12)), false},
		{all, all.Sub(0, 11), false},
		{all.Sub(0, 6), all.Sub(6, 6), false},
		{columns, datatype.View(s, 1, column(4)), true},
		{columns, datatype.View(s, 1, column(3)), false},
		{columns, columns.Sub(1, 1), false},
	} {
		if tc.a.Same(tc.b) != tc.same || tc.b.Same(tc.a) != tc.same {
			t.Errorf("row %d: want Same %v", i, tc.same)
		}
	}
}

func TestPackAndUnpack(t *testing.T) {
	s, packed := iota32(6), make([]byte, 13)
	left := datatype.View(s, 1, column(2))
	if n, err := datatype.Pack(packed, left); n != 12 || err != nil {
		t.Fatalf("Pack gave %d, %v", n, err)
	}
	if n, err := datatype.Unpack(left.Sub(1, 1), packed); n != 12 || err != nil || !slices.Equal(s, []int32{0, 0, 2, 2, 4, 4}) {
		t.Errorf("Unpack gave %d, %v, %v", n, err, s)
	}
	_, err := datatype.Pack(packed[:11], left)
	wantError(t, err, errs.ErrTruncate, "has 11")
	_, err = datatype.Unpack(datatype.Slice([]string{}), packed)
	wantError(t, err, errs.ErrType, "pointers")
}

func TestBuffersAreFourWordsAndAllocateNothing(t *testing.T) {
	if words := unsafe.Sizeof(datatype.Buffer{}) / unsafe.Sizeof(0); words != 4 {
		t.Errorf("a Buffer takes %d words", words)
	}
	s, structs, packed := iota32(12), make([]padded, 4), make([]byte, 12)
	uneven := datatype.Indexed([]int{1, 2}, []int{3, 0}, int32Type)
	if n := testing.AllocsPerRun(10, func() {
		both := datatype.View(s, 2, uneven)
		parts := [...]datatype.Buffer{both.Sub(0, 1), both.Sub(1, 1)}
		parts[0].PackAt(packed, 5)
		parts[1].UnpackAt(packed, 5)
		datatype.Copy(parts[0].Span(), parts[1].Span())
		accepts(datatype.Ptr(&structs[0]), signature(datatype.Slice(structs)), 32)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
