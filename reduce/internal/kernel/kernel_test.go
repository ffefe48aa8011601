package kernel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mica-mpi/mica/internal/typesig"
)

// edgeValues returns the bit patterns on which instructions tend to differ, and
// their size: zeros, extremes, infinities, and NaNs quiet and signalling.
func edgeValues(kind typesig.Kind) (values []uint64, size int) {
	size = kind.Bytes()
	if kind == typesig.Complex64 || kind == typesig.Complex128 {
		size /= 2
	}
	sign := uint64(1) << (8*size - 1)
	values = []uint64{0, 1, 2, sign - 1, sign >> 1, 1 << (4 * size)}
	switch size {
	case 2: // of Float16, and then of BFloat16
		values = append(values, 0x3c00, 0x3ff, 0x7bff, 0x7c00, 0x7c01, 0x7e45, 0x3f80, 0x7f7f, 0x7f80, 0x7f81, 0x7fc5)
	case 4:
		values = append(values, 0x3f800000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fa00123, 0x7fc00000, 0x7fc00456)
	case 8:
		values = append(values, 0x3ff<<52, 0x7ff<<52-1, 0x7ff<<52, 0x7ff<<52|1, 0x7ff4<<48|0x123, 0x7ff8<<48, 0x7ff8<<48|0x456)
	}
	for _, v := range values {
		values = append(values, v|sign)
	}
	return values, size
}

// testOperands holds every pair of edge values, and then random bits.
func testOperands(kind typesig.Kind) (left, right []byte) {
	values, size := edgeValues(kind)
	add := func(l, r uint64) {
		left = append(left, binary.LittleEndian.AppendUint64(nil, l)[:size]...)
		right = append(right, binary.LittleEndian.AppendUint64(nil, r)[:size]...)
	}
	for _, l := range values {
		for _, r := range values {
			add(l, r)
		}
	}
	random := rand.New(rand.NewPCG(1, uint64(kind)))
	for range 1024 {
		add(random.Uint64(), random.Uint64())
	}
	return left, right
}

// guarded returns a copy of data at the given misalignment, and the block around it.
func guarded(data []byte, shift int) (inner, block []byte) {
	block = bytes.Repeat([]byte{0xa5}, shift+len(data)+64)
	inner = block[shift : shift+len(data)]
	copy(inner, data)
	return inner, block
}

func checkTwin(t *testing.T, k *Kernel, left, right []byte, shift int) {
	t.Helper()
	want, wantBlock := guarded(left, shift)
	k.portable(want, left, right)
	for _, onto := range []string{"neither", "left", "right"} {
		l, _ := guarded(left, shift/2)
		r, _ := guarded(right, shift/3)
		dst, block := guarded(make([]byte, len(left)), shift)
		switch onto {
		case "left":
			l = dst[:copy(dst, left)]
		case "right":
			r = dst[:copy(dst, right)]
		}
		k.Apply(dst, l, r)
		if !bytes.Equal(block, wantBlock) {
			i := 0
			for block[i] == wantBlock[i] {
				i++
			}
			t.Fatalf("%d bytes onto %s: byte %d is %#x, want %#x", len(left), onto, i-shift, block[i], wantBlock[i])
		}
		if onto != "left" && !bytes.Equal(l, left) || onto != "right" && !bytes.Equal(r, right) {
			t.Fatalf("%d bytes onto %s: an operand was written", len(left), onto)
		}
	}
}

func forEachKernel(set instructionSet, visit func(name string, kind typesig.Kind, k *Kernel)) {
	for op, row := range newTable(set) {
		for kind, k := range row {
			if k != nil && (k.vector != nil || set.loops == nil) {
				visit(fmt.Sprintf("%v/%v/%s", op, typesig.Kind(kind), set.name), typesig.Kind(kind), k)
			}
		}
	}
}

func TestVectorLoopsMatchPortableTwins(t *testing.T) {
	if len(available()) == 0 {
		t.Skip("this CPU has no vector loops")
	}
	for _, set := range available() {
		forEachKernel(set, func(name string, kind typesig.Kind, k *Kernel) {
			t.Run(name, func(t *testing.T) {
				left, right := testOperands(kind)
				size := k.elementBytes
				// Each pair visits each lane.
				for skip := 0; skip < set.vectorBytes; skip += size {
					checkTwin(t, k, left[skip:], right[skip:], skip)
				}
				// Each mix of unrolled turns, single turns and tail.
				for n := 0; n <= 9*set.vectorBytes; n += size {
					checkTwin(t, k, left[n:2*n], right[n:2*n], n%67)
				}
			})
		})
	}
}

func TestLongInputsAreCutIntoPieces(t *testing.T) {
	left, right := make([]byte, 2*pieceBytes+8*21), make([]byte, 2*pieceBytes+8*21)
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(left)
	_, _ = random.Read(right)
	checkTwin(t, For(typesig.Sum, typesig.Float64), left, right, 8)

	k, covered := Kernel{elementBytes: 1, vectorBytes: 32, portable: func(_, _, _ []byte) {}}, 0
	k.vector = func(_, _, _ *byte, n int) {
		if covered += n; n > pieceBytes {
			t.Errorf("one call of assembly took %d bytes", n)
		}
	}
	if k.Apply(left, left, right); covered != len(left)&^31 {
		t.Errorf("the pieces covered %d bytes of %d", covered, len(left))
	}
}

func TestNaNBitsAreFixed(t *testing.T) {
	const one, inf, quiet, sign = 0x3ff << 52, 0x7ff << 52, 1 << 51, 1 << 63
	for _, tc := range []struct {
		op                typesig.Operator
		left, right, want uint64
	}{
		{typesig.Sum, inf | quiet | 1, inf | 2, inf | quiet | 1},
		{typesig.Prod, inf | 2, inf | quiet | 1, inf | quiet | 2},
		{typesig.Min, one, sign | inf | 3, sign | inf | quiet | 3},
		{typesig.Max, inf | quiet | 4, one, inf | quiet | 4},
		{typesig.Sum, inf, sign | inf, sign | inf | quiet},
		{typesig.Prod, 0, inf, sign | inf | quiet},
	} {
		dst := make([]byte, 8)
		For(tc.op, typesig.Float64).Apply(dst, binary.NativeEndian.AppendUint64(nil, tc.left), binary.NativeEndian.AppendUint64(nil, tc.right))
		if got := math.Float64bits(Elements[float64](dst)[0]); got != tc.want {
			t.Errorf("%v(%#x, %#x) = %#x, want %#x", tc.op, tc.left, tc.right, got, tc.want)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const n = 8 << 10
	dst, left, right := make([]byte, n), bytes.Repeat([]byte{0x3f}, n), bytes.Repeat([]byte{0x40}, n)
	for _, set := range append(available(), instructionSet{name: "portable"}) {
		forEachKernel(set, func(name string, _ typesig.Kind, k *Kernel) {
			b.Run(name, func(b *testing.B) {
				b.SetBytes(n)
				for b.Loop() {
					k.Apply(dst, left, right)
				}
			})
		})
	}
}
