package schedule_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// movedBytes maps each byte that s writes to the one that it reads.
func movedBytes(s *schedule.Schedule) map[int]int {
	moved := map[int]int{}
	note := func(dst, src schedule.Ref) {
		for i := range dst.Bytes {
			moved[dst.Offset+i] = src.Offset + i
		}
	}
	for id := range schedule.StepID(s.Len()) {
		if step := s.Step(id); step.Kind == schedule.Copy {
			note(step.Dst, step.Src)
		}
		for dst, src := range s.Step(id).Pieces() {
			note(dst, src)
		}
	}
	return moved
}

func TestCopyAllMovesTheSameBytesInFewSteps(t *testing.T) {
	const patternBytes, shift = 1000, 7
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		patterns, want := 1+random.IntN(3), map[int]int{}
		var b schedule.Builder
		b.CopyAll(func(yield func(dst, src schedule.Ref) bool) {
			for pattern := range patterns {
				bytes, middle := random.IntN(4), pattern*patternBytes+patternBytes/2
				dstStride, srcStride := (bytes+random.IntN(3))*(1-2*random.IntN(2)), random.IntN(11)-5
				for i := range random.IntN(40) {
					dst := schedule.Ref{Area: schedule.Output, Offset: middle + i*dstStride, Bytes: bytes}
					src := schedule.Ref{Area: schedule.Input, Offset: middle + i*srcStride, Bytes: bytes}
					for j := range bytes {
						want[dst.Offset+j] = src.Offset + j
					}
					yield(dst, src)
				}
			}
		})
		s := b.Finish()
		if !maps.Equal(movedBytes(s), want) || s.Len() > 3*patterns {
			t.Fatalf("%d patterns took %d steps, and moved %v, want %v", patterns, s.Len(), movedBytes(s), want)
		}

		b.Embed(s, schedule.Embedding{
			Input:  schedule.Ref{Area: schedule.Input, Offset: shift, Bytes: patterns * patternBytes},
			Output: schedule.Ref{Area: schedule.Output, Bytes: patterns * patternBytes},
		})
		for dst := range want {
			want[dst] += shift
		}
		if got := movedBytes(b.Finish()); !maps.Equal(got, want) {
			t.Fatalf("once embedded, it moved %v, want %v", got, want)
		}
	}
}
