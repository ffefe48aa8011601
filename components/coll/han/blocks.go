package han

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// Blocks travel packed in node order, so that a node's share is one message whatever
// the placement and the datatypes.

// blockBytes returns the size of a rank's block, where all ranks know it.
func (s *sequence) blockBytes(rank int) int {
	switch a := s.args; a.Operation {
	case coll.Allgatherv:
		return a.RecvBlocks[rank].Len()
	case coll.ReduceScatter:
		return a.BlockBytes[rank]
	default:
		return a.Bytes
	}
}

// regular reports whether all blocks have one size.
func (s *sequence) regular() bool {
	return s.args.Operation != coll.Allgatherv && s.args.Operation != coll.ReduceScatter
}

// shareBytes returns the size of each node's share.
func (s *sequence) shareBytes() []int {
	sizes := s.counts.take(len(s.Members))
	for node, members := range s.Members {
		if s.regular() {
			sizes[node] = len(members) * s.args.Bytes
			continue
		}
		sizes[node] = 0
		for _, rank := range members {
			sizes[node] += s.blockBytes(rank)
		}
	}
	return sizes
}

// memberBytes returns the size of each block of this node's share.
func (s *sequence) memberBytes() []int {
	sizes := s.counts.take(len(s.members))
	for local, rank := range s.members {
		sizes[local] = s.blockBytes(rank)
	}
	return sizes
}

// split cuts packed into blocks of the given sizes.
func (s *sequence) split(packed []byte, sizes []int) []datatype.Buffer {
	blocks := s.blockLists.take(len(sizes))
	for i, bytes := range sizes {
		blocks[i], packed = datatype.Bytes(packed[:bytes]), packed[bytes:]
	}
	return blocks
}

func sum(sizes []int) (total int) {
	for _, bytes := range sizes {
		total += bytes
	}
	return total
}

// ownShare returns this node's share of packed.
func (s *sequence) ownShare(packed []byte, shareBytes []int) []byte {
	return packed[sum(shareBytes[:s.node]):][:shareBytes[s.node]]
}

// input returns the buffer with a reduction's operands or an Alltoall's blocks.
func (s *sequence) input() datatype.Buffer {
	if s.args.InPlace {
		return s.args.Recv
	}
	return s.args.Send
}

// contribution returns this rank's block of a gather or allgather.
func (s *sequence) contribution() datatype.Buffer {
	switch a := s.args; {
	case !a.InPlace:
		return a.Send
	case len(a.RecvBlocks) > 0:
		return a.RecvBlocks[s.rank]
	default:
		own := s.take(a.Bytes)
		a.Recv.PackAt(own, s.rank*a.Bytes)
		return datatype.Bytes(own)
	}
}

// pack copies every block of from, which is one buffer, to s.packed.
func (s *sequence) pack(from datatype.Buffer) {
	if s.InOrder {
		from.PackAt(s.packed, 0)
		return
	}
	offsets := s.counts.take(len(s.Node))
	for rank, offset := 0, 0; rank < len(offsets); rank++ {
		offsets[rank], offset = offset, offset+s.blockBytes(rank)
	}
	rest := s.packed
	for rank := range s.ByNode() {
		from.PackAt(rest[:s.blockBytes(rank)], offsets[rank])
		rest = rest[s.blockBytes(rank):]
	}
}

// unpack copies every block of s.packed to the receive side.
func (s *sequence) unpack() error {
	a, rest := s.args, s.packed
	if s.InOrder && s.regular() {
		a.Recv.UnpackAt(rest, 0)
		return nil
	}
	for rank := range s.ByNode() {
		block := rest[:s.blockBytes(rank)]
		if rest = rest[len(block):]; s.regular() {
			a.Recv.UnpackAt(block, rank*a.Bytes)
		} else {
			a.RecvBlocks[rank].UnpackAt(block, 0)
		}
	}
	return nil
}

// leaderOf returns the leader of a rank's node.
func (s *sequence) leaderOf(rank int) int { return s.Members[s.Node[rank]][0] }

// byTree reports whether the leaders of a call with these shares use a regular operation.
func (s *sequence) byTree(shareBytes []int) bool {
	return s.regular() && s.Even() && (sum(shareBytes) < treeBytes || len(shareBytes) > treeNodes)
}
