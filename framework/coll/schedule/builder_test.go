package schedule_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/schedule"
)

func outputRange(offset, bytes int) schedule.Ref {
	return schedule.Ref{Area: schedule.Output, Offset: offset, Bytes: bytes}
}

// prerequisiteLists inverts the lists of successors, and checks the counts.
func prerequisiteLists(t *testing.T, s *schedule.Schedule) [][]schedule.StepID {
	t.Helper()
	lists := make([][]schedule.StepID, s.Len())
	for id := range schedule.StepID(s.Len()) {
		for next := range s.Successors(id) {
			lists[next] = append(lists[next], id)
		}
		if got := int(s.Step(id).Prerequisites); got != len(lists[id]) {
			t.Fatalf("step %d counts %d prerequisites, but follows %v", id, got, lists[id])
		}
	}
	return lists
}

func conflicting(a, b schedule.Step) bool {
	writesOver := func(w, other schedule.Step) bool {
		return w.Dst.Overlaps(other.Dst) || w.Dst.Overlaps(other.Src) || w.Dst.Overlaps(other.Right)
	}
	return writesOver(a, b) || writesOver(b, a)
}

func TestBuilderOrdersExactlyTheStepsThatConflict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anywhere := func(bytes int) schedule.Ref {
		return schedule.Ref{Area: schedule.Area(1 + random.IntN(2)), Block: random.IntN(2), Offset: random.IntN(8), Bytes: bytes}
	}
	for range 300 {
		var b schedule.Builder
		for range 40 {
			dst := anywhere(random.IntN(5))
			src := anywhere(dst.Bytes)
			switch kind := schedule.Kind(random.IntN(4)); {
			case kind == schedule.Send:
				b.Send(0, src)
			case kind == schedule.Receive || dst.Overlaps(src):
				b.Receive(0, dst)
			case kind == schedule.Copy:
				b.Copy(dst, src)
			default:
				b.Reduce(dst, src, dst)
			}
		}
		s := b.Finish()
		ancestors := make([]uint64, s.Len())
		for later, prerequisites := range prerequisiteLists(t, s) {
			step := s.Step(schedule.StepID(later))
			for _, earlier := range prerequisites {
				if !conflicting(s.Step(earlier), step) {
					t.Fatalf("%+v waits needlessly for %+v", step, s.Step(earlier))
				}
				ancestors[later] |= ancestors[earlier] | 1<<earlier
			}
			for earlier := range schedule.StepID(later) {
				if conflicting(s.Step(earlier), step) && ancestors[later]&(1<<earlier) == 0 {
					t.Fatalf("%+v may overtake %+v", step, s.Step(earlier))
				}
			}
		}
	}
}

func TestBuilderTagsAndLimitsMessagesByPeer(t *testing.T) {
	var b schedule.Builder
	var empty schedule.Ref
	b.LimitInFlight(2, 1)
	b.Send(1, empty)
	b.Receive(1, empty)
	b.Send(2, empty)
	b.Send(1, empty)
	b.Receive(1, empty)
	third := b.Send(1, empty)
	b.LimitInFlight(0, 0)
	joined := b.Join(0, third)
	b.After(b.Send(1, empty), joined, joined)
	s := b.Finish()

	var tags []int
	for id := range schedule.StepID(s.Len()) {
		tags = append(tags, s.Step(id).Tag)
	}
	if want := []int{0, 0, 0, 1, 1, 2, 0, 3}; !slices.Equal(tags, want) {
		t.Errorf("tags are %v, want %v", tags, want)
	}
	if got, want := prerequisiteLists(t, s), [][]schedule.StepID{4: {1}, 5: {0}, 6: {0, 5}, 7: {6}}; !reflect.DeepEqual(got, want) {
		t.Errorf("prerequisites are %v, want %v", got, want)
	}
}

func TestBuilderAlignsScratchAndSkipsIdleSteps(t *testing.T) {
	var b schedule.Builder
	offsets := []int{b.Scratch(1).Offset, b.Scratch(1<<31 + 1).Offset, b.Scratch(3).Offset}
	b.Copy(outputRange(0, 8), outputRange(0, 8))
	b.Copy(outputRange(0, 0), outputRange(8, 0))
	b.Reduce(outputRange(0, 0), outputRange(0, 0), outputRange(8, 0))
	s := b.Finish()
	if want := []int{0, 64, 1<<31 + 128}; !slices.Equal(offsets, want) || s.ScratchBytes() != want[2]+3 || s.Len() != 0 {
		t.Errorf("offsets are %v, want %v; %d bytes of scratch, %d steps", offsets, want, s.ScratchBytes(), s.Len())
	}
}

// Comparing every step with every other would take minutes here.
func TestBuilderLinksManySegments(t *testing.T) {
	const segments = 100_000
	var b schedule.Builder
	for i := segments - 1; i >= 0; i-- {
		b.Receive(0, outputRange(i, 1))
	}
	last := b.Send(1, outputRange(0, segments))
	if got := b.Finish().Step(last).Prerequisites; got != segments {
		t.Errorf("the send waits for %d steps, want %d", got, segments)
	}
}

func TestBuilderRefusesFaultySteps(t *testing.T) {
	for name, fault := range map[string]func(*schedule.Builder){
		"copy of another size":  func(b *schedule.Builder) { b.Copy(outputRange(0, 4), outputRange(8, 5)) },
		"overlapping copy":      func(b *schedule.Builder) { b.Copy(outputRange(0, 4), outputRange(3, 4)) },
		"overlapping reduction": func(b *schedule.Builder) { b.Reduce(outputRange(0, 4), outputRange(0, 4), outputRange(2, 4)) },
		"write to the input":    func(b *schedule.Builder) { b.Receive(0, schedule.Ref{Area: schedule.Input, Bytes: 1}) },
		"wait for a later step": func(b *schedule.Builder) { b.After(b.Send(0, schedule.Ref{}), b.Send(0, schedule.Ref{})) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("the builder accepted it")
				}
			}()
			fault(new(schedule.Builder))
		})
	}
}
