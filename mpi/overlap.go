package mpi

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/extent"
)

const overlapAdvice = "use separate memory, or InPlace where the operation has it"

// checkDisjoint refuses a send and a receive buffer that are known to share memory.
func (c *Comm) checkDisjoint(send, recv Buffer) error {
	if c.session.paramCheck && extent.Collide(send, recv) {
		return errs.New(errs.ErrBuffer, "the send and receive buffers overlap; "+overlapAdvice)
	}
	return nil
}

// checkDisjointFromBlocks is checkDisjoint for one buffer and the blocks of the other side.
func (c *Comm) checkDisjointFromBlocks(b Buffer, blocks []Buffer, blockSide side) error {
	if !c.session.paramCheck {
		return nil
	}
	for i, block := range blocks {
		if extent.Collide(b, block) {
			return errs.New(errs.ErrBuffer, "%s block %d overlaps the buffer of the other side; "+overlapAdvice, blockSide, i)
		}
	}
	return nil
}

// checkBlocksDisjoint is checkDisjoint for every send block and every receive block.
func (c *Comm) checkBlocksDisjoint(send, recv []Buffer) error {
	if !c.session.paramCheck {
		return nil
	}
	if s, r, found := findOverlap(send, recv); found {
		return errs.New(errs.ErrBuffer, "send block %d overlaps receive block %d; "+overlapAdvice, s, r)
	}
	return nil
}

// coveringRange returns the least range of addresses that covers the contiguous blocks.
func coveringRange(blocks []Buffer) extent.Extent {
	all := extent.Extent{Low: math.MaxUint}
	for _, b := range blocks {
		if e := extent.Of(b); !e.IsEmpty() {
			all = extent.Extent{Low: min(all.Low, e.Low), High: max(all.High, e.High)}
		}
	}
	return all
}

// blockRange is the index-th block of the send (0) or receive (1) side.
type blockRange struct {
	extent.Extent
	side, index int
}

var sortedBlocks = sync.Pool{New: func() any { return new([]blockRange) }}

// findOverlap takes O(p) if the sides lie in separate memory, and otherwise
// sweeps over the blocks in address order.
func findOverlap(send, recv []Buffer) (sendIndex, recvIndex int, found bool) {
	for i := range min(len(send), len(recv)) {
		if send[i].Same(recv[i]) {
			return i, i, true
		}
	}
	if !coveringRange(send).Meets(coveringRange(recv)) {
		return 0, 0, false
	}
	scratch := sortedBlocks.Get().(*[]blockRange)
	defer sortedBlocks.Put(scratch)
	blocks := (*scratch)[:0]
	for side, buffers := range [2][]Buffer{send, recv} {
		for index, b := range buffers {
			if e := extent.Of(b); !e.IsEmpty() {
				blocks = append(blocks, blockRange{e, side, index})
			}
		}
	}
	*scratch = blocks
	slices.SortFunc(blocks, func(a, b blockRange) int { return cmp.Compare(a.Low, b.Low) })

	var furthest [2]blockRange // of each side, the block so far that ends last
	for _, b := range blocks {
		if b.Low < furthest[1-b.side].High {
			furthest[b.side] = b
			return furthest[0].index, furthest[1].index, true
		}
		if b.High > furthest[b.side].High {
			furthest[b.side] = b
		}
	}
	return 0, 0, false
}
