package pt2pt

import (
	"encoding/binary"
	"errors"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
)

type messageType uint8

// The messages, and what their argument is. Those from an origin come first.
const (
	batchMessage   messageType = iota // how many records; they follow the data of all
	lockMessage                       // 1 if exclusive
	unlockMessage                     // likewise
	resultMessage                     // none; the data is what the oldest batch fetched
	grantMessage                      // none; it answers the oldest request
	denialMessage                     // the dead holder; likewise
	refusalMessage                    // an errs.Code, or malformed; the data is a text, and nothing more will be served
	rejectMessage                     // none; the data says why the oldest batch has had no effect
)

const malformed = 1 << 8

// header is the two words of a message.
type header struct {
	window   uint64
	kind     messageType
	sender   int // its rank in the window, in 24 bits
	argument int // in 32 bits
}

func (h header) encode() [2]uint64 {
	return [2]uint64{h.window, uint64(h.kind) | uint64(h.sender)<<8 | uint64(h.argument)<<32}
}

func decodeHeader(words [2]uint64) header {
	return header{words[0], messageType(words[1]), int(uint32(words[1]) >> 8), int(words[1] >> 32)}
}

// recordBytes is the size of an encoded osc.Operation.
const recordBytes = 32

func appendRecord(to []byte, o *osc.Operation) []byte {
	last := uint64(o.Run.Count)<<32 | uint64(o.Operator)<<8 | uint64(flag(o.Fetch))
	for _, word := range [...]uint64{uint64(o.Run.Offset), uint64(o.Run.Bytes), uint64(o.Run.Stride), last} {
		to = binary.LittleEndian.AppendUint64(to, word)
	}
	return to
}

func decodeRecord(record []byte) osc.Operation {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(record[8*i:]) }
	return osc.Operation{
		Run:      datatype.Run{Offset: int(word(0)), Bytes: int(word(1)), Stride: int(word(2)), Count: int(word(3) >> 32)},
		Operator: osc.Operator(word(3) >> 8), Fetch: word(3)&1 != 0,
	}
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// buffer holds a message until the btl has taken it.
type buffer struct {
	bytes []byte
	link  *link // to fail if it cannot be sent; nil in a target's message
	done  func(error)
}

// Bounds on the buffers that are kept for reuse.
const keptBuffers, keptBufferBytes = 64, 2 << 20

func (c *component) newBuffer() *buffer {
	if last := len(c.buffers) - 1; last >= 0 {
		b := c.buffers[last]
		c.buffers = c.buffers[:last]
		return b
	}
	b := new(buffer)
	b.done = func(err error) {
		l := b.link
		if b.bytes, b.link = b.bytes[:0], nil; len(c.buffers) < keptBuffers && cap(b.bytes) <= keptBufferBytes {
			c.buffers = append(c.buffers, b)
		}
		if err != nil && l != nil {
			l.fail(err)
		}
	}
	return b
}

func (w *window) send(rank int, kind messageType, argument int, b *buffer) {
	w.component.env.SendMessage(w.WorldRank(rank), header{w.ID(), kind, w.Rank(), argument}.encode(), b.bytes, b.done)
}

func (c *component) receive(peer int, words [2]uint64, data []byte) {
	h := decodeHeader(words)
	w := c.windows[h.window]
	switch {
	case w == nil:
		if (h.kind == batchMessage || h.kind == lockMessage) && !c.revoked[h.window] {
			// This rank cannot say which it was, so the origin goes by the sender in the world.
			reply := header{window: h.window, kind: refusalMessage, argument: int(errs.RefusalCode(errs.ErrProcFailed))}
			c.env.SendMessage(peer, reply.encode(), []byte("it has given up the window"), nil)
		}
	case h.kind == refusalMessage:
		w.onRefusal(peer, h.argument, data)
	case w.WorldRank(h.sender) != peer:
	case h.kind == batchMessage:
		w.onBatch(h.sender, h.argument, data)
	case h.kind == lockMessage:
		w.onLock(h.sender, h.argument != 0)
	case h.kind == unlockMessage:
		w.onUnlock(h.sender, h.argument != 0)
	case h.kind == resultMessage:
		w.link(h.sender).onResult(data)
	case h.kind == rejectMessage:
		w.link(h.sender).onReject(data)
	case h.kind == grantMessage:
		w.link(h.sender).onLockAnswer(nil)
	case h.kind == denialMessage:
		w.link(h.sender).onLockAnswer(errs.New(errs.ErrProcFailed, "rank %d died holding the lock of rank %d", h.argument, h.sender))
	}
}

// refuse says nothing in a revoked window. The revocation will end the origin's wait, and a
// refusal that overtook it would be a failure with neither a death nor a revocation behind it.
func (w *window) refuse(origin int, cause error) {
	if errors.Is(cause, errs.ErrRevoked) {
		return
	}
	code := int(errs.RefusalCode(cause))
	switch {
	case errors.Is(cause, errs.ErrRange):
		code = malformed
	case errors.Is(cause, errs.ErrComm), errors.Is(cause, errs.ErrFinalized):
		code = int(errs.RefusalCode(errs.ErrProcFailed)) // those classes would blame the origin
	}
	b := w.component.newBuffer()
	b.bytes = append(b.bytes, cause.Error()...)
	w.send(origin, refusalMessage, code, b)
}

func (w *window) onRefusal(peer, code int, text []byte) {
	class := errs.Code(code).Class()
	if code >= malformed || class == nil {
		class = errs.ErrRange
	}
	for target := range w.links {
		if w.WorldRank(target) == peer {
			w.link(target).fail(errs.New(class, "rank %d refuses: %s", target, text))
		}
	}
}
