package rma

import (
	"math"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/internal/typesig"
)

func TestEveryKindOfElementHasAReduction(t *testing.T) {
	for kind := typesig.None + 1; kind < typesig.Mixed; kind++ {
		found := false
		for index := range reductions {
			found = found || (firstReduction+Operator(index*kinds+int(kind))).Reduction() != nil
		}
		if !found {
			t.Errorf("no reduction is bound to %v", kind)
		}
	}
}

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
