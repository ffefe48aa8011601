package han

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/reduce"
)

// anyKernel serves a reduction whose result is unused. Binding cannot fail: Bor has a meaning on bytes.
var anyKernel, _ = reduce.Bor.Bind(datatype.For[byte]())

// barrier has each leader wait for its ranks, meet the other leaders, and release its ranks.
// A byte goes up and comes down, since a barrier on the node would go both ways each time.
func barrier(s *sequence) {
	token := datatype.Bytes(s.take(1))
	s.withinNode(coll.Child{Operation: coll.Reduce, InPlace: true, Recv: token, Kernel: anyKernel})
	s.acrossNodes(coll.Child{Operation: coll.Barrier})
	s.withinNode(coll.Child{Operation: coll.Bcast, Recv: token})
}
