package match

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnIDListFollowsASortedSlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var list idList[uint64]
	var want []uint64
	for last, step := uint64(0), 0; step < 20_000; step++ {
		// Phases of growth and decline empty the list now and then.
		if growing := step/500%2 == 0; random.IntN(4) == 0 != growing {
			last += 1 + random.Uint64N(3)
			list.add(last, last)
			want = append(want, last)
		} else if len(want) > 0 {
			at := []int{0, len(want) - 1, random.IntN(len(want))}[random.IntN(3)]
			list.remove(want[at])
			want = slices.Delete(want, at, at+1)
		}
		id := last - min(last, random.Uint64N(400))
		at, present := slices.BinarySearch(want, id)
		before, after := slices.Clone(want[:at]), slices.DeleteFunc(slices.Clone(want[at:]), func(x uint64) bool { return x == id })
		slices.Reverse(before)
		if found := list.find(id) != nil; found != present || !slices.Equal(slices.Collect(list.from(id)), want[at:]) ||
			!slices.Equal(slices.Collect(list.near(id, step+1, true)), before) || !slices.Equal(slices.Collect(list.near(id, step+1, false)), after) {
			t.Fatalf("at step %d, the list around %d differs from %v", step, id, want)
		}
	}
}
