package mpi

import (
	"math/bits"
	"sync"

	"github.com/mica-mpi/mica/datatype"
)

// packedCopy is a message's bytes, in memory that later copies reuse. Fresh memory costs
// several times as much as the copy.
type packedCopy struct{ memory []byte }

// idleCopies holds, at each index, memory of that power of two.
var idleCopies [bits.UintSize]sync.Pool

// longestPooledCopy bounds what rounding up to a power of two can waste.
const longestPooledCopy = 64 << 20

// copyOut replaces data with a copy. Release that once no transfer can read it.
func copyOut(data *datatype.Span) *packedCopy {
	var c *packedCopy
	if class := bits.Len(uint(max(data.Bytes, 1) - 1)); data.Bytes > longestPooledCopy {
		c = &packedCopy{make([]byte, data.Bytes)}
	} else if c, _ = idleCopies[class].Get().(*packedCopy); c == nil {
		c = &packedCopy{make([]byte, 1<<class)}
	}
	memory := c.memory[:data.Bytes]
	data.Buffer.PackAt(memory, data.Offset)
	*data = datatype.Bytes(memory).Span()
	return c
}

func (c *packedCopy) release() {
	if len(c.memory) <= longestPooledCopy {
		idleCopies[bits.Len(uint(len(c.memory)-1))].Put(c)
	}
}
