package han

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// gatherShare gathers this node's blocks into its leader's share.
func (s *sequence) gatherShare(share []byte) {
	child := coll.Child{Operation: coll.Gather, Send: s.contribution(), Recv: datatype.Bytes(share)}
	if !s.regular() {
		child.Operation, child.RecvBlocks = coll.Gatherv, s.split(share, s.memberBytes())
	}
	s.withinNode(child)
}

// scatterShare is the reverse of gatherShare.
func (s *sequence) scatterShare(share []byte, own datatype.Buffer) {
	child := coll.Child{Operation: coll.Scatter, Send: datatype.Bytes(share), Recv: own}
	if !s.regular() {
		child.Operation, child.SendBlocks = coll.Scatterv, s.split(share, s.memberBytes())
	}
	s.withinNode(child)
}

// allgather gathers on each leader. The leaders allgather, and broadcast within their nodes.
// It also serves Allgatherv.
func allgather(s *sequence) {
	shareBytes := s.shareBytes()
	s.packed = s.take(sum(shareBytes))
	s.gatherShare(s.ownShare(s.packed, shareBytes))
	across := coll.Child{Operation: coll.Allgather, InPlace: true, Recv: datatype.Bytes(s.packed)}
	if !s.byTree(shareBytes) {
		across.Operation, across.RecvBlocks = coll.Allgatherv, s.split(s.packed, shareBytes)
	}
	s.acrossNodes(across)
	s.withinNode(coll.Child{Operation: coll.Bcast, Recv: across.Recv})
	s.do((*sequence).unpack)
}

// rootedShares returns a Gather or Scatter among the leaders, and this node's share. On the root
// and its leader the share lies in s.packed, which the caller makes a side of the child.
func (s *sequence) rootedShares(regular, uneven coll.Operation) (across coll.Child, shares []datatype.Buffer, share []byte) {
	root, shareBytes := s.args.Root, s.shareBytes()
	across = coll.Child{Operation: uneven, Root: s.Node[root], InPlace: s.node == s.Node[root]}
	if s.byTree(shareBytes) {
		across.Operation = regular
	}
	if s.rank != root && s.rank != s.leaderOf(root) {
		return across, nil, s.take(shareBytes[s.node])
	}
	s.packed = s.take(sum(shareBytes))
	return across, s.split(s.packed, shareBytes), s.ownShare(s.packed, shareBytes)
}

// gather gathers on each leader and then on the root's, which passes all blocks on.
func gather(s *sequence) {
	root := s.args.Root
	across, shares, share := s.rootedShares(coll.Gather, coll.Gatherv)
	across.Send, across.Recv, across.RecvBlocks = datatype.Bytes(share), datatype.Bytes(s.packed), shares
	s.gatherShare(share)
	s.acrossNodes(across)
	s.pass(s.leaderOf(root), root, across.Recv)
	if s.rank == root {
		s.do((*sequence).unpack)
	}
}

// scatter is the reverse of gather.
func scatter(s *sequence) {
	a := s.args
	across, shares, share := s.rootedShares(coll.Scatter, coll.Scatterv)
	across.Recv, across.Send, across.SendBlocks = datatype.Bytes(share), datatype.Bytes(s.packed), shares
	own := a.Recv
	if s.rank == a.Root {
		if s.pack(a.Send); a.InPlace {
			own = datatype.Bytes(s.take(a.Bytes))
		}
	}
	s.pass(a.Root, s.leaderOf(a.Root), across.Send)
	s.acrossNodes(across)
	s.scatterShare(share, own)
}
