package comm

import (
	"encoding/binary"
	"sync"

	"github.com/mica-mpi/mica/datatype"
)

// Bytes whose number the receiver does not know travel as a head of fixed size, which
// has their number and the first of them, and then a message of the rest, if any.
const headBytes = 64

type heads struct{ sent, received [headBytes]byte }

var headsPool = sync.Pool{New: func() any { return new(heads) }}

// exchangeBytes sends bytes to one peer while it receives any number from another.
// Either may be ProcNull. The peers must be in the matching call, since the rest leaves
// only when both heads have passed.
func (c *Call) exchangeBytes(to int, mine []byte, from int) (theirs []byte, err error) {
	h := headsPool.Get().(*heads)
	defer headsPool.Put(h)
	*h = heads{}
	width := binary.PutUvarint(h.sent[:], uint64(len(mine)))
	sent := copy(h.sent[width:], mine)
	if err := c.Exchange(to, spanOf(h.sent[:]), from, spanOf(h.received[:]), 0); err != nil {
		return nil, err
	}
	length, width := binary.Uvarint(h.received[:])
	theirs = make([]byte, length)
	received := copy(theirs, h.received[width:])
	if sent == len(mine) {
		to = ProcNull
	}
	if received == len(theirs) {
		from = ProcNull
	}
	return theirs, c.Exchange(to, spanOf(mine[sent:]), from, spanOf(theirs[received:]), 0)
}

func spanOf(bytes []byte) datatype.Span { return datatype.Bytes(bytes).Span() }
