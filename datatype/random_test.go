package datatype_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
)

const trials = 2000

func TestBoundsMatchTheModel(t *testing.T) {
	for seed := range trials {
		m := seeded(seed).model(3)
		low, high := m.bounds()
		got, want := [3]int{m.t.Size(), m.t.LowerBound(), m.t.Extent()}, [3]int{len(m.displs), low, high - low}
		if got != want || m.t.Err() != nil {
			t.Fatalf("seed %d, %v: size, lower bound and extent are %v (%v), want %v", seed, m.t, got, m.t.Err(), want)
		}
	}
}

func TestPackingMatchesTheModel(t *testing.T) {
	for seed := range trials {
		c := seeded(seed)
		s := c.sample()
		total := len(s.displs)
		if s.buffer.Err() != nil || s.buffer.Len() != total {
			t.Fatalf("seed %d, %v: Len is %d (%v), want %d", seed, s.t, s.buffer.Len(), s.buffer.Err(), total)
		}
		for offset := 0; offset < total; {
			n := c.between(1, total-offset)
			got := make([]byte, n)
			if s.buffer.PackAt(got, offset); !bytes.Equal(got, s.packed()[offset:offset+n]) {
				t.Fatalf("seed %d, %v: wrong PackAt of %d bytes at %d", seed, s.t, n, offset)
			}
			data := c.bytes(n)
			want := s.unpacked(data, offset)
			if s.buffer.UnpackAt(data, offset); !bytes.Equal(s.memory, want) {
				t.Fatalf("seed %d, %v: wrong UnpackAt of %d bytes at %d", seed, s.t, n, offset)
			}
			offset += n
		}

		adjacent := true
		for i, d := range s.displs {
			adjacent = adjacent && d == s.displs[0]+i
		}
		if memory, ok := s.buffer.Contiguous(); ok != adjacent || ok && !bytes.Equal(memory, s.packed()) {
			t.Fatalf("seed %d, %v: Contiguous is %v, want %v and the packed bytes", seed, s.t, ok, adjacent)
		}
		if total > 0 {
			if err := datatype.View(s.memory[1:], s.buffer.Count(), s.t).Err(); !errors.Is(err, errs.ErrBuffer) {
				t.Fatalf("seed %d, %v: a slice one byte short gives %v", seed, s.t, err)
			}
		}
	}
}

func TestSubMatchesTheModel(t *testing.T) {
	for seed := range trials {
		c := seeded(seed)
		s := c.sample()
		if s.displs == nil {
			continue
		}
		step, first, count := c.IntN(2), c.between(-2, 3), c.between(1, 3)
		var want []byte
		inside := first >= 0 || s.t.Extent() < 0
		for i := range count {
			for _, d := range s.displs[:s.t.Size()] {
				at := d + (step+first+i)*s.t.Extent()
				if inside = inside && 0 <= at && at < len(s.memory); inside {
					want = append(want, s.memory[at])
				}
			}
		}
		block := s.buffer.Sub(step, 0).Sub(first, count)
		got := make([]byte, block.Len())
		if block.PackAt(got, 0); inside && !bytes.Equal(got, want) || !inside && !errors.Is(block.Err(), errs.ErrBuffer) {
			t.Fatalf("seed %d, %v: %d elements from %d+%d are %v, %v; want %v, inside %v", seed, s.t, count, step, first, got, block.Err(), want, inside)
		}
	}
}

func TestCopyMatchesTheModel(t *testing.T) {
	for seed := range trials {
		c := seeded(seed)
		dst, src := c.sample(), c.sample()
		to, from, n := c.between(0, len(dst.displs)), c.between(0, len(src.displs)), c.IntN(200)
		moved := min(n, len(dst.displs)-to, len(src.displs)-from)
		want := dst.unpacked(src.packed()[from:from+moved], to)
		datatype.Copy(dst.buffer.Span().Slice(to, n), src.buffer.Span().Slice(from, n+1))
		if !bytes.Equal(dst.memory, want) {
			t.Fatalf("seed %d: wrong copy of %d bytes from %v to %v", seed, moved, src.t, dst.t)
		}
	}
}

// flatBuffer describes the kinds of a model afresh, one basic element a block.
func flatBuffer(kinds string) datatype.Buffer {
	var lens, displs []int
	var types []*datatype.Type
	for at := 0; at < len(kinds); {
		leaf := leaves[slices.IndexFunc(leaves, func(m model) bool { return m.kinds[0] == kinds[at] })]
		lens, displs, types = append(lens, 1), append(displs, at), append(types, leaf.t)
		at += len(leaf.kinds)
	}
	return datatype.View(make([]byte, len(kinds)), 1, datatype.Struct(lens, displs, types))
}

func TestAcceptsMatchesTheModel(t *testing.T) {
	allBytes := func(kinds string) bool { return strings.Trim(kinds, "b") == "" }
	for seed := range trials {
		c := seeded(seed)
		recv, other := c.sample(), c.sample()
		if recv.kinds == "" {
			continue
		}
		if got, want := signature(recv.buffer), signature(flatBuffer(recv.kinds)); got != want || got>>31 != 0 {
			t.Fatalf("seed %d, %v: signature %v, but %v when written flat", seed, recv.t, got, want)
		}
		twice := recv.kinds + recv.kinds
		cut := c.between(1, len(twice))
		for cut < len(twice) && twice[cut] == twice[cut-1] {
			cut++
		}
		for _, sent := range []string{twice[:cut], twice[:cut] + "ss", other.kinds} {
			endless := strings.Repeat(recv.kinds, len(sent)/len(recv.kinds)+1)
			want := strings.HasPrefix(endless, sent) || allBytes(sent) || allBytes(recv.kinds)
			if got := accepts(recv.buffer, signature(flatBuffer(sent)), len(sent)); got != want {
				t.Fatalf("seed %d: %q accepts %q is %v", seed, recv.kinds, sent, got)
			}
		}
	}
}

func TestRunsMatchTheModel(t *testing.T) {
	for seed := range trials {
		c := seeded(seed)
		elem, count := c.model(3), c.count()
		var all model
		all.add(elem, 0, count)
		var displs []int
		for r := range elem.t.Runs(count) {
			for i := range r.Len() {
				displs = append(displs, r.Offset+i/r.Bytes*r.Stride+i%r.Bytes)
			}
		}
		low, high, ok := elem.t.TrueBounds(count)
		if !ok || !slices.Equal(displs, all.displs) || displs != nil && (low != slices.Min(displs) || high != slices.Max(displs)+1) {
			t.Fatalf("seed %d, %d of %v: got %v in [%d, %d), want %v", seed, count, elem.t, displs, low, high, all.displs)
		}
	}
}
