package datatype_test

import (
	"fmt"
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
		n, ok := b.CountOf(0)
		if b.Err() != nil || b.Len() != 0 || b.Type() == nil || !contiguous || n != 0 || !ok ||
			b.Same(b) || b.Overlaps(b) || b.IsInPlace() != (i == 1) {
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

func TestSameAndOverlaps(t *testing.T) {
	s := iota32(12)
	all := datatype.Slice(s)
	columns := datatype.View(s, 1, column(4))
	for i, tc := range []struct {
		a, b           datatype.Buffer
		same, overlaps bool
	}{
		{all, datatype.Slice(s), true, true},
		{all, datatype.Slice(iota32(12)), false, false},
		{all, all.Sub(0, 11), false, true},
		{all.Sub(0, 6), all.Sub(5, 6), false, true},
		{all.Sub(0, 6), all.Sub(6, 6), false, false},
		{columns, datatype.View(s, 1, column(4)), true, false},
		{columns, datatype.View(s, 1, column(3)), false, false},
		{columns, columns.Sub(1, 1), false, false},
	} {
		if tc.a.Same(tc.b) != tc.same || tc.b.Same(tc.a) != tc.same ||
			tc.a.Overlaps(tc.b) != tc.overlaps || tc.b.Overlaps(tc.a) != tc.overlaps {
			t.Errorf("row %d: want Same %v and Overlaps %v", i, tc.same, tc.overlaps)
		}
	}
}

func TestBlocks(t *testing.T) {
	b := datatype.Slice(iota32(8))
	for _, tc := range []struct {
		blocks datatype.Blocks
		want   string
	}{
		{b.Blocks([]int{2, 0, 3}, []int{5, 8, 1}), "[5 6][][1 2 3]"},
		{b.Blocks([]int{2, 6, 0}, nil), "[0 1][2 3 4 5 6 7][]"},
		{datatype.View(iota32(9), 1, column(3)).Blocks([]int{1, 0, 2}, nil), "[0 3 6][][1 4 7 2 5 8]"},
		{datatype.Buffer{}.Blocks([]int{0, 0, 0}, nil), "[][][]"},
	} {
		blocks, err := tc.blocks.Append(nil, 3)
		got := ""
		for _, block := range blocks {
			got += fmt.Sprint(contents(block))
		}
		if err != nil || got != tc.want {
			t.Errorf("got %s, %v; want %s", got, err, tc.want)
		}
	}
	for _, tc := range []struct {
		blocks datatype.Blocks
		class  error
		text   string
	}{
		{datatype.Blocks{}, errs.ErrArg, "0 counts for 2 peers"},
		{datatype.InPlace.Blocks(nil, nil), errs.ErrArg, "InPlace"},
		{b.Blocks([]int{1, -1}, nil), errs.ErrCount, "block 1: count -1"},
		{b.Blocks([]int{1, 1}, []int{}), errs.ErrBuffer, "0 displacements"},
		{b.Blocks([]int{1, 8}, nil), errs.ErrBuffer, "block 1"},
		{b.Blocks([]int{1, 1}, []int{-1, 0}), errs.ErrBuffer, "block 0"},
		{datatype.Slice([]any{}).Blocks([]int{0, 0}, nil), errs.ErrType, "pointers"},
	} {
		blocks, err := tc.blocks.Append(make([]datatype.Buffer, 1), 2)
		if wantError(t, err, tc.class, tc.text); len(blocks) != 1 {
			t.Errorf("%q: blocks were appended", tc.text)
		}
	}
}

func TestCountOf(t *testing.T) {
	b := datatype.View(iota32(9), 2, column(3))
	for bytes, want := range map[int]int{0: 0, 12: 1, 24: 2, 36: 3, 8: -1, -12: -1} {
		if n, ok := b.CountOf(bytes); ok != (want >= 0) || ok && n != want {
			t.Errorf("CountOf(%d) = %d, %v; want %d", bytes, n, ok, want)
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
	counts, room := []int{1, 1}, make([]datatype.Buffer, 0, 2)
	if n := testing.AllocsPerRun(10, func() {
		blocks, _ := datatype.View(s, 2, uneven).Blocks(counts, nil).Append(room, 2)
		blocks[0].PackAt(packed, 5)
		blocks[1].UnpackAt(packed, 5)
		datatype.Copy(blocks[0].Span(), blocks[1].Span())
		datatype.Ptr(&structs[0]).Accepts(datatype.Slice(structs).Signature(), 32)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
