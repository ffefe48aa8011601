package shmem

import (
	"errors"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/mica-mpi/mica/framework/btl"
)

// A ring carries frames from one writer to one reader. Its memory is a control
// block, then slots, then a bulk area eight times their size. Each frame takes a
// slot; a payload that does not fit there takes the next contiguous bulk bytes.
//
// Invariants, which make the casts and the unsynchronized accesses safe:
//   - The memory is 8-byte aligned, holds no Go pointers, and starts as zeros.
//   - The writer fills a slot and its bulk bytes, and then stores its stamp; the
//     reader touches them only after loading that stamp. Slots hold nothing but
//     stamps in that place, so stale data cannot pass for one.
//   - The writer reuses memory only after loading the reader's position past it.
//   - Each side stores its sleep flag before it looks for work, and loads the
//     other's after it has made some, so no wake-up is lost.

// linePair is what a core's prefetcher fetches together.
const linePair = 128

type control struct {
	readerAsleep atomic.Uint32
	_            [linePair - 4]byte
	// The reader's position, as counts that never wrap.
	readSlots, readBulk atomic.Uint64
	writerAsleep        atomic.Uint32
	_                   [linePair - 20]byte
}

// slot has the stamp, the header and firstLineBytes of payload in one cache line.
type slot struct {
	// stamp is the frame's number, counted from 1, above its payload's length.
	stamp  atomic.Uint64
	header btl.Header
	inline [inlineBytes]byte
}

func (s *slot) start() *byte { return (*byte)(unsafe.Pointer(s)) }

const (
	firstLineBytes = inlineBytes - linePair/2
	inlineBytes    = linePair - 8 - int(unsafe.Sizeof(btl.Header{}))
	controlBytes   = int(unsafe.Sizeof(control{}))
	bulkPerSlot    = 8 * linePair
	leastBulk      = 16 << 10
	// The reader reports its position after each quarter of the ring. With a
	// payload of at most a quarter, an idle ring therefore always has room.
	quarters = 4
)

// RingBytes returns the size of a ring that holds at least bulkBytes of payloads,
// and takes payloads of up to maxPayload. That must be the module's MaxPayload: a
// reader takes a longer payload for its peer's failure.
func RingBytes(bulkBytes, maxPayload int) int {
	bulk := 1 << bits.Len(uint(max(bulkBytes, quarters*maxPayload, leastBulk)-1))
	return controlBytes + bulk/bulkPerSlot*linePair + bulk
}

// ring is one side's view.
type ring struct {
	*control
	slots []slot
	bulk  []byte
	// The position of this side.
	frames, bytes uint64
	wakePeer      func()
}

func openRing(memory []byte, wakePeer func()) (ring, error) {
	bulk := (len(memory) - controlBytes) / (bulkPerSlot + linePair) * bulkPerSlot
	start := unsafe.Pointer(unsafe.SliceData(memory))
	if len(memory) != RingBytes(bulk, 0) || uintptr(start)%8 != 0 {
		return ring{}, errors.New("the memory does not have the size and alignment of a ring")
	}
	return ring{
		control:  (*control)(start),
		slots:    unsafe.Slice((*slot)(unsafe.Add(start, controlBytes)), bulk/bulkPerSlot),
		bulk:     memory[len(memory)-bulk:],
		wakePeer: wakePeer,
	}, nil
}

// slot returns the slot that many after the next.
func (r *ring) slot(ahead uint64) *slot { return &r.slots[(r.frames+ahead)&uint64(len(r.slots)-1)] }

// place returns where the next bulk payload lies, and the position after it.
func (r *ring) place(length int) (payload []byte, end uint64) {
	start, size := r.bytes, uint64(len(r.bulk))
	offset := start & (size - 1)
	if offset+uint64(length) > size {
		start, offset = start+size-offset, 0
	}
	return r.bulk[offset:][:length], start + uint64(length+linePair-1)&^(linePair-1)
}

func (r *ring) wake(asleep *atomic.Uint32) {
	if asleep.Load() != 0 && asleep.Swap(0) != 0 {
		r.wakePeer()
	}
}
