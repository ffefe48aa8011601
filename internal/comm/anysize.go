package comm

import (
	"encoding/binary"
	"sync"

	"github.com/mica-mpi/mica/datatype"
)

// Bytes whose number the receiver does not know travel as a head of fixed size, which
// has their number and the first of them, and then a message of the rest, if any.
const (
	lengthBytes = 8
	headBytes   = 88 // what a slot of a shared-memory ring holds
)

type heads struct{ sent, received [headBytes]byte }

var headsPool = sync.Pool{New: func() any { return new(heads) }}

// exchangeBytes sends bytes to one peer while it receives any number from another.
// Either may be ProcNull. The peers must be in the matching call, since the rest leaves
// only when both heads have passed.
func (c *Call) exchangeBytes(to int, mine []byte, from int) (theirs []byte, err error) {
	h := headsPool.Get().(*heads)
	defer headsPool.Put(h)
	*h = heads{}
	binary.LittleEndian.PutUint64(h.sent[:], uint64(len(mine)))
	sent := copy(h.sent[lengthBytes:], mine)
	if err := c.Exchange(to, spanOf(h.sent[:]), from, spanOf(h.received[:]), 0); err != nil {
		return nil, err
	}
	theirs = make([]byte, binary.LittleEndian.Uint64(h.received[:]))
	received := copy(theirs, h.received[lengthBytes:])
	if sent == len(mine) {
		to = ProcNull
	}
	if received == len(theirs) {
		from = ProcNull
	}
	return theirs, c.Exchange(to, spanOf(mine[sent:]), from, spanOf(theirs[received:]), 0)
}

func spanOf(bytes []byte) datatype.Span { return datatype.Bytes(bytes).Span() }
