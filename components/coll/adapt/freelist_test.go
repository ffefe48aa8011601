package adapt

import (
	"slices"
	"testing"
)

func TestFreeListGrowsByItsBounds(t *testing.T) {
	for _, tc := range []struct {
		bounds bounds
		made   []int // after each take
	}{
		{bounds{min: 2, max: 6, inc: 3}, []int{2, 2, 5, 5, 5, 6, 7, 8}},
		{bounds{min: 0, max: 9, inc: 2}, []int{2, 2, 4}},
		{bounds{min: 64, max: 2, inc: 32}, []int{2, 2, 3}},
	} {
		made := 0
		list := freeList[int]{bounds: tc.bounds, create: func() *int { made++; return new(int) }}
		var got []int
		for lent := range tc.made {
			if list.hasRoom() != (lent < tc.bounds.max) {
				t.Errorf("%v: with %d lent, hasRoom is %v", tc.bounds, lent, list.hasRoom())
			}
			list.put(list.take())
			list.take()
			got = append(got, made)
		}
		if !slices.Equal(got, tc.made) {
			t.Errorf("%v: made %v items, want %v", tc.bounds, got, tc.made)
		}
	}
}

func TestOnlyTheOldestCallMayOverdraw(t *testing.T) {
	m := &module{resources: new(resources)}
	oldest, younger := m.newRun(), m.newRun()
	m.resources.active.push(&oldest.inActive)
	m.resources.active.push(&younger.inActive)
	list := freeList[int]{bounds: bounds{max: 1}, lent: 1}

	if list.admits(younger, true) || list.admits(oldest, false) || !list.admits(oldest, true) {
		t.Error("an exhausted list must admit the oldest call's essential items, and no others")
	}
	if list.stalled.first() != younger {
		t.Error("the call that was refused first is not first in line")
	}
	oldest.inActive.leave()
	if !list.admits(younger, true) {
		t.Error("the next call did not become the oldest")
	}
}
