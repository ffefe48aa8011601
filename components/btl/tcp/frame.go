package tcp

import (
	"encoding/binary"
	"fmt"

	"github.com/mica-mpi/mica/framework/btl"
)

// On the wire a frame is five little-endian words, which are the payload's
// length and the header, and then the payload.
const (
	prefixBytes = 8 + 8*len(btl.Header{})
	maxPayload  = 1 << 20
	// bufferBytes is the size of a connection's buffer in each direction. Copying
	// that much costs about as much as the system call that it saves.
	bufferBytes = 16<<10 + prefixBytes
)

func appendPrefix(b []byte, header *btl.Header, length int) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(length))
	for _, word := range header {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return b
}

// decoder cuts one peer's stream into frames. Its owner reads into space, and
// then calls advance.
type decoder struct {
	peer     int
	receiver btl.Receiver
	spares   *spares

	header btl.Header
	buffer []byte // the start of a frame that will fit here
	// A payload too long for buffer is collected in long, which is the memory
	// from Receiver.Place, or else a part of spare.
	long, spare []byte
}

// space returns where the stream's next bytes belong. It is never empty.
func (d *decoder) space() []byte {
	if d.long != nil {
		return d.long[len(d.long):cap(d.long)]
	}
	return d.buffer[len(d.buffer):cap(d.buffer)]
}

// advance takes note of n new bytes in space, and delivers the frames that they
// complete. After an error the stream is useless.
func (d *decoder) advance(n int) error {
	if d.long != nil {
		d.advanceLong(n)
		return nil
	}
	rest := d.buffer[:len(d.buffer)+n]
	for len(rest) >= prefixBytes {
		length := binary.LittleEndian.Uint64(rest)
		if length > maxPayload {
			return fmt.Errorf("it sent a frame of %d bytes, and the limit is %d", length, maxPayload)
		}
		for i := range d.header {
			d.header[i] = binary.LittleEndian.Uint64(rest[8+8*i:])
		}
		end := prefixBytes + int(length)
		if end > cap(d.buffer) {
			d.beginLong(rest[prefixBytes:], int(length))
			rest = nil
		}
		if end > len(rest) {
			break
		}
		d.receiver.Deliver(d.peer, &d.header, rest[prefixBytes:end:end])
		rest = rest[end:]
	}
	d.buffer = append(d.buffer[:0], rest...)
	return nil
}

func (d *decoder) beginLong(arrived []byte, length int) {
	place := d.receiver.Place(d.peer, &d.header, length)
	if len(place) < length {
		d.spare = d.spares.take(length)
		place = d.spare
	}
	d.long = append(place[:0:length], arrived...)
}

func (d *decoder) advanceLong(n int) {
	if d.long = d.long[:len(d.long)+n]; len(d.long) < cap(d.long) {
		return
	}
	d.receiver.Deliver(d.peer, &d.header, d.long)
	if d.spare != nil {
		d.spares.give(d.spare)
	}
	d.long, d.spare = nil, nil
}

// spares hold long payloads for which Receiver.Place has no memory. A rank's connections share
// them, so that memory does not grow with the number of peers.
type spares [][]byte

const maxSpares = 8

func (s *spares) take(length int) []byte {
	if last := len(*s) - 1; last >= 0 {
		spare := (*s)[last]
		(*s)[last], *s = nil, (*s)[:last]
		if len(spare) >= length {
			return spare
		}
	}
	return make([]byte, length)
}

func (s *spares) give(spare []byte) {
	if len(*s) < maxSpares {
		*s = append(*s, spare)
	}
}
