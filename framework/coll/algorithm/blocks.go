package algorithm

import "github.com/mica-mpi/mica/framework/coll/schedule"

// side is the input or output of a call, with one block for each peer.
type side struct {
	area       schedule.Area
	blockBytes int   // of a regular side
	sizes      []int // of an irregular one
}

func (p *plan) inputSide() side  { return side{schedule.Input, p.Bytes, p.InputBlocks} }
func (p *plan) outputSide() side { return side{schedule.Output, p.Bytes, p.OutputBlocks} }

// receiveSide is the output of a call whose blocks sent and received may
// differ in size.
func (p *plan) receiveSide() side { return side{schedule.Output, p.ReceiveBytes, p.OutputBlocks} }

func (s side) regular() bool { return len(s.sizes) == 0 }

// block returns a peer's block.
func (s side) block(peer int) ref {
	if s.regular() {
		return ref{Area: s.area, Offset: peer * s.blockBytes, Bytes: s.blockBytes}
	}
	return s.buffer(peer)
}

// buffer returns a block of a side that is a list of separate buffers.
func (s side) buffer(index int) ref {
	bytes := s.blockBytes
	if !s.regular() {
		bytes = s.sizes[index]
	}
	return ref{Area: s.area, Block: index, Bytes: bytes}
}

// ranges returns the blocks [first, end) as the fewest ranges.
func (s side) ranges(first, end int) []ref {
	if s.regular() {
		return []ref{equalParts(s.blockBytes).span(ref{Area: s.area}, first, end)}
	}
	blocks := make([]ref, 0, end-first)
	for peer := first; peer < end; peer++ {
		blocks = append(blocks, s.buffer(peer))
	}
	return blocks
}

// packing says where each block lies once all are packed end to end.
func (s side) packing() partition {
	if s.regular() {
		return equalParts(s.blockBytes)
	}
	return listedParts(s.sizes)
}

// contribution returns the block that this rank gives to an allgather, or the
// root to a gather.
func (p *plan) contribution() ref {
	home := p.outputSide().block(p.Rank)
	if p.InPlace {
		return home
	}
	return input(home.Bytes)
}

// keepContribution copies this rank's block to its place in the output.
func (p *plan) keepContribution() { p.Copy(p.outputSide().block(p.Rank), p.contribution()) }

// gathered returns where an allgather reads a block that this rank has. Its
// own is read from the input, so that no message waits for a copy.
func (p *plan) gathered(owner int) ref {
	if owner == p.Rank {
		return p.contribution()
	}
	return p.outputSide().block(owner)
}

// unpack copies the blocks [first, end), which packed starts with, to the output.
func (p *plan) unpack(packed ref, first, end int) {
	offset := 0
	for _, dst := range p.outputSide().ranges(first, end) {
		p.Copy(dst, packed.Slice(offset, dst.Bytes))
		offset += dst.Bytes
	}
}
