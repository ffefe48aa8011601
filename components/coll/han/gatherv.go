package han

import (
	"encoding/binary"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
)

// In Gatherv and Scatterv only the root knows all sizes, so each leader first gathers those of
// its node. A node's small blocks then travel as one bundle between its leader and the root.
// Large blocks, and those of the root's node, go straight.
//
// A bundle starts with the size of each member's block, so that its receiver can check them.

const sizeBytes = 8

// The tags of a leader's two messages with the root.
const (
	blockTag = iota
	bundleTag
)

func gatherv(s *sequence) {
	switch a := s.args; {
	case s.rank == a.Root:
		if !a.InPlace {
			datatype.Copy(a.RecvBlocks[s.rank].Span(), a.Send.Span())
		}
		s.exchangeWithAll(a.RecvBlocks, false)
		s.do((*sequence).openBundles)
	case s.node == s.Node[a.Root]:
		s.exchangeBlock(a.Send, true)
	default:
		s.exchangeBlock(a.Send, true)
		s.gatherSizes(a.Send)
		s.do(func(s *sequence) error {
			bundle, blocks := s.nodeBundle()
			s.withinNode(coll.Child{Operation: coll.Gatherv, Send: s.ifSmall(s.args.Send), RecvBlocks: blocks})
			s.exchangeBundle(bundle, true)
			return nil
		})
	}
}

func scatterv(s *sequence) {
	switch a := s.args; {
	case s.rank == a.Root:
		if !a.InPlace {
			datatype.Copy(a.Recv.Span(), a.SendBlocks[s.rank].Span())
		}
		s.exchangeWithAll(a.SendBlocks, true)
	case s.node == s.Node[a.Root]:
		s.exchangeBlock(a.Recv, false)
	default:
		s.exchangeBlock(a.Recv, false)
		s.gatherSizes(a.Recv)
		s.do(func(s *sequence) error {
			bundle, blocks := s.nodeBundle()
			s.exchangeBundle(bundle, false)
			s.do((*sequence).checkRootsSizes)
			s.withinNode(coll.Child{Operation: coll.Scatterv, SendBlocks: blocks, Recv: s.ifSmall(s.args.Recv)})
			return nil
		})
	}
}

// bundled returns the bytes that a block of the given size takes in its node's bundle.
func (s *sequence) bundled(bytes int) int {
	if bytes >= s.gatherBytes.In(s.args.Params) {
		return 0
	}
	return bytes
}

func (s *sequence) isSmall(block datatype.Buffer) bool { return s.bundled(block.Len()) == block.Len() }

func (s *sequence) ifSmall(block datatype.Buffer) datatype.Buffer {
	if s.isSmall(block) {
		return block
	}
	return datatype.Buffer{}
}

func sizeAt(sizes []byte, local int) int {
	return int(binary.LittleEndian.Uint64(sizes[local*sizeBytes:]))
}

// gatherSizes leaves the sizes of the node's blocks in its leader's s.own.
func (s *sequence) gatherSizes(block datatype.Buffer) {
	size := binary.LittleEndian.AppendUint64(s.take(sizeBytes)[:0], uint64(block.Len()))
	s.own = s.take(len(s.members) * sizeBytes)
	s.withinNode(coll.Child{Operation: coll.Gather, Send: datatype.Bytes(size), Recv: datatype.Bytes(s.own)})
}

// nodeBundle returns a leader's bundle, which is s.packed, and the members' blocks in it.
func (s *sequence) nodeBundle() (bundle datatype.Buffer, blocks []datatype.Buffer) {
	if !s.leads() {
		return bundle, nil
	}
	sizes := s.counts.take(len(s.members))
	for local := range sizes {
		sizes[local] = s.bundled(sizeAt(s.own, local))
	}
	s.packed = s.take(len(s.own) + sum(sizes))
	return datatype.Bytes(s.packed), s.split(s.packed[copy(s.packed, s.own):], sizes)
}

// exchangeBlock has a block go straight between this rank and the root, unless it is bundled.
func (s *sequence) exchangeBlock(block datatype.Buffer, send bool) {
	if s.goesStraight(s.rank, block) {
		s.direct = append(s.direct, transfer{s.args.Root, blockTag, block, send})
	}
}

func (s *sequence) goesStraight(rank int, block datatype.Buffer) bool {
	return s.Node[rank] == s.Node[s.args.Root] || !s.isSmall(block)
}

func (s *sequence) exchangeBundle(bundle datatype.Buffer, send bool) {
	if s.leads() {
		s.exchange(append(s.transferLists.take(1)[:0], transfer{s.args.Root, bundleTag, bundle, send}))
	}
}

// exchangeWithAll is the root's part. Its bundles lie end to end in s.packed.
func (s *sequence) exchangeWithAll(blocks []datatype.Buffer, send bool) {
	transfers, room := s.transferLists.take(len(s.Members))[:0], 0
	for rank, block := range blocks {
		room += sizeBytes + s.bundled(block.Len())
		if rank != s.rank && s.goesStraight(rank, block) {
			s.direct = append(s.direct, transfer{rank, blockTag, block, send})
		}
	}
	s.packed = s.take(room)
	rest := s.packed
	for node, members := range s.Members {
		if node == s.node {
			continue
		}
		end := len(members) * sizeBytes
		for local, rank := range members {
			data := rest[end:][:s.bundled(blocks[rank].Len())]
			if end += len(data); send {
				binary.LittleEndian.PutUint64(rest[local*sizeBytes:], uint64(blocks[rank].Len()))
				blocks[rank].PackAt(data, 0)
			}
		}
		transfers, rest = append(transfers, transfer{members[0], bundleTag, datatype.Bytes(rest[:end]), send}), rest[end:]
	}
	s.exchange(transfers)
}

// openBundles copies the blocks that a root has received in bundles into place.
func (s *sequence) openBundles() error {
	rest := s.packed
	for node, members := range s.Members {
		if node == s.node {
			continue
		}
		sizes := rest
		rest = rest[len(members)*sizeBytes:]
		for local, rank := range members {
			block := s.args.RecvBlocks[rank]
			if err := checkSize(rank, sizeAt(sizes, local), block.Len()); err != nil {
				return err
			}
			block.UnpackAt(rest[:s.bundled(block.Len())], 0)
			rest = rest[s.bundled(block.Len()):]
		}
	}
	return nil
}

// checkRootsSizes compares the bundle that a leader has received with its members' sizes.
func (s *sequence) checkRootsSizes() error {
	for local := 0; s.leads() && local < len(s.members); local++ {
		if err := checkSize(s.members[local], sizeAt(s.packed, local), sizeAt(s.own, local)); err != nil {
			return err
		}
	}
	return nil
}

// checkSize fails as a message would if the block went straight.
func checkSize(rank, sent, room int) error {
	class := errs.ErrMismatch
	switch {
	case sent == room:
		return nil
	case sent > room:
		class = errs.ErrTruncate
	}
	return errs.New(class, "the block of rank %d has %d bytes where it is sent, but %d where it is received", rank, sent, room)
}
