package rma

import (
	"math"
	"slices"
	"testing"
)

func TestAddingAWordGivesTheKernelsBits(t *testing.T) {
	words := []uint64{0, 1, 1 << 63, math.MaxUint64, math.MaxInt64, math.Float64bits(1.5), math.Float64bits(math.Inf(1)), math.Float64bits(math.Inf(-1))}
	for o := range Operator(len(bound)) {
		if o.ElementBytes() > wordBytes || o.Reduction() == nil {
			continue
		}
		for i := range len(words) * len(words) {
			got, data := []uint64{words[i/len(words)]}, Bytes(words[i%len(words):][:1])
			want := slices.Clone(got)
			Reduce(Bytes(got), o, data)
			if err := o.Reduction().Kernel.Apply(Bytes(want), Bytes(want), data); err != nil || got[0] != want[0] {
				t.Errorf("operator %d on %#x and %#x gives %#x, want %#x (%v)", o, words[i/len(words)], data, got, want, err)
			}
		}
	}
}
