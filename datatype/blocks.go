package datatype

import (
	"fmt"

	"github.com/mica-mpi/mica/errs"
)

// Blocks is a [Buffer] cut into one block for each peer, for the v forms of the
// collectives. The zero value has no blocks.
type Blocks struct {
	buffer         Buffer
	counts, displs []int
}

// Blocks gives peer i the counts[i] elements that start displs[i] extents into b.
// With nil displs, each block follows the one before. The slices are read, and
// checked, by the call that takes the Blocks.
func (b Buffer) Blocks(counts, displs []int) Blocks { return Blocks{b, counts, displs} }

// IsInPlace reports whether k was made from [InPlace].
func (k Blocks) IsInPlace() bool { return k.buffer.IsInPlace() }

// Buffer returns the Buffer that k was made from.
func (k Blocks) Buffer() Buffer { return k.buffer }

// Append appends one Buffer for each of the peers. On failure it returns to at its
// old length, with the Buffer's own error or one of these:
//
//   - [errs.ErrArg] for [InPlace], or for the wrong number of counts
//   - [errs.ErrCount] for a negative count
//   - [errs.ErrBuffer] for the wrong number of displs, or a block outside the slice
func (k Blocks) Append(to []Buffer, peers int) ([]Buffer, error) {
	switch {
	case k.buffer.Err() != nil:
		return to, k.buffer.Err()
	case k.IsInPlace():
		return to, errs.New(errs.ErrArg, "InPlace is not allowed here; give the blocks of a slice")
	case len(k.counts) != peers:
		return to, errs.New(errs.ErrArg, "there are %d counts for %d peers; give one for each", len(k.counts), peers)
	case k.displs != nil && len(k.displs) != peers:
		return to, errs.New(errs.ErrBuffer, "there are %d displacements for %d peers; give one for each, or nil", len(k.displs), peers)
	}
	blocks, first := to, 0
	for peer, count := range k.counts {
		if k.displs != nil {
			first = k.displs[peer]
		}
		block := k.buffer.Sub(first, count)
		if err := block.Err(); err != nil {
			return to, fmt.Errorf("block %d: %w", peer, err)
		}
		blocks, first = append(blocks, block), first+count
	}
	return blocks, nil
}
