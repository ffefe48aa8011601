package datatype

import "github.com/mica-mpi/mica/internal/opaque"

// Blocks is a [Buffer] cut into one block for each peer, for the v forms of the
// collectives. The zero value has no blocks.
type Blocks opaque.Box[blockArgs]

// blockArgs is an alias so that package mpi, which reads it, can spell it too.
type blockArgs = struct {
	Buffer         Buffer
	Counts, Displs []int
}

// Blocks gives peer i the counts[i] elements that start displs[i] extents into b.
// With nil displs, each block follows the one before. The slices are read, and
// checked, by the call that takes the Blocks.
func (b Buffer) Blocks(counts, displs []int) (k Blocks) {
	args := (*opaque.Box[blockArgs])(&k).Open()
	args.Buffer, args.Counts, args.Displs = b, counts, displs
	return k
}
