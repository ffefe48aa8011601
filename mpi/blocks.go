package mpi

import (
	"fmt"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/opaque"
)

type blockArgs = struct {
	Buffer         datatype.Buffer
	Counts, Displs []int
}

func openBlocks(k *datatype.Blocks) *blockArgs { return (*opaque.Box[blockArgs])(k).Open() }

// blocksInPlace reports whether k was made from InPlace.
func blocksInPlace(k *datatype.Blocks) bool { return openBlocks(k).Buffer.IsInPlace() }

// appendBlocks appends one Buffer for each of the peers. On failure it returns to at its
// old length, with the Buffer's own error or one of these:
//
//   - [errs.ErrArg] for InPlace, or for the wrong number of counts
//   - [errs.ErrCount] for a negative count
//   - [errs.ErrBuffer] for the wrong number of displs, or a block outside the slice
func appendBlocks(to []datatype.Buffer, from *datatype.Blocks, peers int) ([]datatype.Buffer, error) {
	k := openBlocks(from)
	switch {
	case k.Buffer.Err() != nil:
		return to, k.Buffer.Err()
	case k.Buffer.IsInPlace():
		return to, errs.New(errs.ErrArg, "InPlace is not allowed here; give the blocks of a slice")
	case len(k.Counts) != peers:
		return to, errs.New(errs.ErrArg, "there are %d counts for %d peers; give one for each", len(k.Counts), peers)
	case k.Displs != nil && len(k.Displs) != peers:
		return to, errs.New(errs.ErrBuffer, "there are %d displacements for %d peers; give one for each, or nil", len(k.Displs), peers)
	}
	blocks, first := to, 0
	for peer, count := range k.Counts {
		if k.Displs != nil {
			first = k.Displs[peer]
		}
		block := k.Buffer.Sub(first, count)
		if err := block.Err(); err != nil {
			return to, fmt.Errorf("block %d: %w", peer, err)
		}
		blocks, first = append(blocks, block), first+count
	}
	return blocks, nil
}
