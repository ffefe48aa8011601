package tuned

import (
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

func TestEveryCallHasADefault(t *testing.T) {
	for op := range coll.Operation(len(menus)) {
		for _, ranks := range []int{1, 2, 3, 4, 7, 8, 9, 16, 17, 65, 4096} {
			for bytes := 0; bytes < 1<<34; bytes = max(8, 2*bytes) {
				for _, s := range []schedule.Scalars{{ElementBytes: 8, Commutative: true}, {ElementBytes: 8}, {ElementBytes: bytes, Commutative: true}} {
					s.Size, s.Bytes = ranks, bytes
					shape := algorithm.Shape{Scalars: s}
					choice := byDefault(op, bytes, shape, algorithm.Tuning{})
					if why := choice.Algorithm.Unmet(shape, choice.Tuning); why != "" {
						t.Fatalf("%v on %+v: %s %s", op, s, choice.Name, why)
					}
				}
			}
		}
	}
}

func TestNamesMatchTheAlgorithmsBehindThem(t *testing.T) {
	renamed := map[string]*algorithm.Algorithm{
		"allgather linear":                  algorithm.AllgatherGatherBcast,
		"allgatherv default":                algorithm.AllgatherGatherBcast,
		"reduce_scatter_block basic_linear": algorithm.ReduceScatterNonoverlapping,
	}
	plain := strings.NewReplacer("basic_", "", "_block", "", "v ", "", "w ", "", "_", "", "-", "", " ", "")
	for op, m := range menus {
		for _, item := range m {
			name := coll.Operation(op).String() + " " + item.name
			if renamed[name] != item.algorithm && !strings.EqualFold(plain.Replace(name), item.algorithm.String()) {
				t.Errorf("%s runs %v", name, item.algorithm)
			}
		}
	}
}

func TestMessageBytes(t *testing.T) {
	shape := algorithm.Shape{Scalars: schedule.Scalars{Size: 5, ElementBytes: 8}}
	for want, ops := range map[int][]coll.Operation{
		400:  {coll.Bcast, coll.Reduce, coll.Allreduce, coll.ReduceScatter},
		2000: {coll.Allgather, coll.Alltoall, coll.Gather, coll.Scatter, coll.ReduceScatterBlock},
		80:   {coll.Allgatherv},
		40:   {coll.Scan, coll.Exscan},
	} {
		for _, op := range ops {
			if got := messageBytes(op, 400, shape); got != want {
				t.Errorf("%v: %d bytes, want %d", op, got, want)
			}
		}
	}
}
