package metrics

import (
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/progress"
)

func BenchmarkCountACall(b *testing.B) {
	counts := new(calls.Counts)
	for b.Loop() {
		counts.Add(calls.Send)
	}
}

func BenchmarkTimeACollective(b *testing.B) {
	c, a := new(Collectives), &coll.Args{Operation: coll.Allreduce}
	for b.Loop() {
		began := progress.Clock()
		c.Observe(a, coll.Blocking, "component", "algorithm", progress.Clock()-began)
	}
}
