package han

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// reduceToRoot reduces to each leader and then to the root's, which passes the result on.
func reduceToRoot(s *sequence) {
	a := s.args
	within := coll.Child{Operation: coll.Reduce, Send: s.input(), Kernel: a.Kernel}
	switch {
	case s.rank == a.Root:
		within.InPlace, within.Recv = a.InPlace, a.Recv
	case s.leads():
		within.Recv = datatype.Bytes(s.take(a.Bytes))
	}
	s.withinNode(within)
	s.acrossNodes(coll.Child{Operation: coll.Reduce, InPlace: true, Recv: within.Recv, Root: s.Node[a.Root], Kernel: a.Kernel})
	s.pass(s.leaderOf(a.Root), a.Root, within.Recv)
}

// allreduce reduces to each leader. The leaders allreduce, and broadcast within their nodes.
func allreduce(s *sequence) {
	a := s.args
	s.withinNode(coll.Child{Operation: coll.Reduce, InPlace: a.InPlace, Send: a.Send, Recv: a.Recv, Kernel: a.Kernel})
	s.acrossNodes(coll.Child{Operation: coll.Allreduce, InPlace: true, Recv: a.Recv, Kernel: a.Kernel})
	s.withinNode(coll.Child{Operation: coll.Bcast, Recv: a.Recv})
}

// reduceScatter reduces to each leader. The leaders reduce-scatter their nodes' shares, and
// scatter those. It also serves ReduceScatterBlock.
func reduceScatter(s *sequence) {
	a, shareBytes := s.args, s.shareBytes()
	s.packed, s.own = s.take(sum(shareBytes)), s.take(s.blockBytes(s.rank))
	s.pack(s.input())
	packed, share := datatype.Bytes(s.packed), s.take(shareBytes[s.node])
	s.withinNode(coll.Child{Operation: coll.Reduce, InPlace: true, Recv: packed, Kernel: a.Kernel})
	s.acrossNodes(coll.Child{Operation: coll.ReduceScatter, Send: packed, Recv: datatype.Bytes(share), BlockBytes: shareBytes, Kernel: a.Kernel})
	s.scatterShare(share, datatype.Bytes(s.own))
	s.do(func(s *sequence) error {
		s.args.Recv.UnpackAt(s.own, 0)
		return nil
	})
}
