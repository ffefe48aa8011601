package match

import (
	"encoding/binary"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/typesig"
)

// A header's last word holds the frame's type, its flags and a signature. The
// first three words, and the payload, hold what the type's comment lists.
const (
	eagerFrame      = peer.FirstFreeType + iota // envelope; the message
	offerFrame                                  // envelope; size, send id, handle, and perhaps the message
	grantFrame                                  // send id, receive id, offset; length, handle
	dataFrame                                   // receive id, offset; the bytes
	placedFrame                                 // receive id, length: written through the handle
	pushFrame                                   // send id; the message, without a grant
	creditFrame                                 // bytes
	cancelFrame                                 // send id
	cancelledFrame                              // send id, and refusedAsRevoked or 0
	finalizingFrame                             // the sender is in Finalize, and will post nothing more
	abandonFrame                                // context, call, error class; the cause as text
	waitingFrame                                // envelope: the sender has long waited for this rank in that collective
)

const (
	readyFlag = 1 << (8 + iota) // eager, offer: a ready send
	busyFlag                    // offer: the sender has other work, so do not ask it to copy
	lastFlag                    // grant: no other follows
)

func (e *Envelope) encode(h *btl.Header, t peer.Type, flags uint64, s typesig.Signature) {
	h[0], h[1] = e.Context, e.Call
	h[2] = uint64(uint32(e.Source))<<32 | uint64(uint32(e.Tag))
	h[3] = uint64(s)<<32 | flags | uint64(t)
}

func envelopeOf(h *btl.Header) Envelope {
	return Envelope{Context: h[0], Call: h[1], Source: int32(h[2] >> 32), Tag: int32(h[2])}
}

func signatureOf(h *btl.Header) typesig.Signature { return typesig.Signature(h[3] >> 32) }

const wordBytes = 8

// words is a control frame's payload. It shares a cache line with the header.
type words [3]uint64

const wordsBytes = len(words{}) * wordBytes

func (w *words) encode(to []byte) []byte {
	for i, word := range w {
		binary.LittleEndian.PutUint64(to[i*wordBytes:], word)
	}
	return to[:wordsBytes]
}

func wordsOf(payload []byte) (w words, ok bool) {
	if len(payload) != wordsBytes {
		return w, false
	}
	for i := range w {
		w[i] = binary.LittleEndian.Uint64(payload[i*wordBytes:])
	}
	return w, true
}

// within reports whether a range that a peer named lies inside size bytes.
func within(offset, length uint64, size int) bool {
	return offset <= uint64(size) && length <= uint64(size)-offset
}
