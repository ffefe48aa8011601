package pipeline

import (
	"iter"
	"slices"
)

// shares is the blocks of an allgather or reduce-scatter, grouped by node. A node's share
// is its members' blocks, end to end. A segment takes a part of every share, so that it
// loads all links alike, and lies packed in scratch.
type shares struct {
	members [][]int
	// starts has, for each node, the offset of each block in its share, and then the end.
	starts [][]int
	bytes  int
}

// blockBytes returns the size of a rank's block.
func (p *plan) blockBytes(rank int) int {
	if len(p.OutputBlocks) > 0 {
		return p.OutputBlocks[rank]
	}
	return p.Bytes
}

func (p *plan) shares() *shares {
	s := &shares{members: p.Members, starts: make([][]int, len(p.Members))}
	for node, members := range p.Members {
		starts := make([]int, len(members)+1)
		for i, rank := range members {
			starts[i+1] = starts[i] + p.blockBytes(rank)
		}
		s.starts[node], s.bytes = starts, s.bytes+starts[len(members)]
	}
	return s
}

// packing is how one segment lies in scratch.
type packing struct {
	*shares
	segment cut
	offsets []int // of each node's part, and then the end
	data    ref
}

func (p *plan) pack(s *shares, segment cut) *packing {
	k := &packing{shares: s, segment: segment, offsets: make([]int, len(s.starts)+1)}
	for node := range s.starts {
		k.offsets[node+1] = k.offsets[node] + k.part(node).Bytes
	}
	k.data = p.take(k.offsets[len(s.starts)])
	return k
}

func (k *packing) start(node int) int { return k.offsets[node] }

// part returns the range of a node's share that the segment has.
func (k *packing) part(node int) ref {
	return k.segment.of(ref{Bytes: k.starts[node][len(k.members[node])]})
}

// piece is what a segment has of one rank's block.
type piece struct {
	rank, offset int // within the block
	packed       ref
}

// in returns where the piece lies in its block.
func (c piece) in(block ref) ref { return block.Slice(c.offset, c.packed.Bytes) }

// pieces yields those of the nodes [first, end), but for the empty ones.
func (k *packing) pieces(first, end int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for node := first; node < end; node++ {
			part, starts := k.part(node), k.starts[node]
			for at := part.Offset; at < part.Offset+part.Bytes; {
				next, _ := slices.BinarySearch(starts, at+1)
				bytes := min(starts[next], part.Offset+part.Bytes) - at
				if !yield(piece{k.members[node][next-1], at - starts[next-1], k.data.Slice(k.offsets[node]+at-part.Offset, bytes)}) {
					return
				}
				at += bytes
			}
		}
	}
}

// pairs yields the two ranges that ends gives for each piece of the segment.
func (k *packing) pairs(ends func(piece) (dst, src ref)) iter.Seq2[ref, ref] {
	return func(yield func(dst, src ref) bool) {
		for c := range k.pieces(0, len(k.members)) {
			if !yield(ends(c)) {
				return
			}
		}
	}
}
