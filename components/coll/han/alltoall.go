package han

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// alltoall gathers all that a node sends on its leader. The leaders exchange one message for
// each pair of nodes, and scatter what they receive.
func alltoall(s *sequence) {
	rowBytes := len(s.Node) * s.args.Bytes
	s.packed = s.take(rowBytes)
	s.pack(s.input())
	row := datatype.Bytes(s.packed)
	if !s.leads() {
		s.withinNode(coll.Child{Operation: coll.Gather, Send: row})
		s.withinNode(coll.Child{Operation: coll.Scatter, Recv: row})
		s.do((*sequence).unpack)
		return
	}

	// Each transposition goes from own to spare, and each exchange from spare to own.
	s.own, s.spare = s.take(len(s.members)*rowBytes), s.take(len(s.members)*rowBytes)
	own, spare := datatype.Bytes(s.own), datatype.Bytes(s.spare)
	across, pairBytes := coll.Child{Operation: coll.Alltoall, Send: spare, Recv: own}, s.shareBytes()
	if !s.byTree(pairBytes) {
		for node := range pairBytes {
			pairBytes[node] *= len(s.members)
		}
		across.Operation, across.SendBlocks, across.RecvBlocks = coll.Alltoallv, s.split(s.spare, pairBytes), s.split(s.own, pairBytes)
	}
	s.withinNode(coll.Child{Operation: coll.Gather, Send: row, Recv: own})
	s.do((*sequence).groupByNode)
	s.acrossNodes(across)
	s.do((*sequence).groupByMember)
	s.withinNode(coll.Child{Operation: coll.Scatter, Send: spare, Recv: row})
	s.do((*sequence).unpack)
}

// groupByNode turns a row for each member into a message for each node, in which the blocks
// lie by source and then by destination.
func (s *sequence) groupByNode() error {
	rest, offset := s.spare, 0
	for _, members := range s.Members {
		bytes := len(members) * s.args.Bytes
		for source := range s.members {
			rest = rest[copy(rest, s.own[source*len(s.packed)+offset:][:bytes]):]
		}
		offset += bytes
	}
	return nil
}

// groupByMember turns the messages from all nodes into a row for each member.
func (s *sequence) groupByMember() error {
	rest, bytes := s.own, s.args.Bytes
	for source := range s.Node {
		for member := range s.members {
			rest = rest[copy(s.spare[member*len(s.packed)+source*bytes:], rest[:bytes]):]
		}
	}
	return nil
}
