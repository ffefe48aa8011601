package shmem

import (
	"errors"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/cpu"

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

// slot has the stamp, the header and up to 24 bytes of payload in one cache line.
type slot struct {
	// stamp is the frame's number, counted from 1, above its payload's length.
	stamp  atomic.Uint64
	header btl.Header
	inline [inlineBytes]byte
}

const (
	inlineBytes  = linePair - 8 - int(unsafe.Sizeof(btl.Header{}))
	controlBytes = int(unsafe.Sizeof(control{}))
	bulkPerSlot  = 8 * linePair
	leastBulk    = 16 << 10
	// The reader reports its position after each quarter of the ring. With a
	// payload of at most a quarter, an idle ring therefore always has room.
	quarters = 4
)

// RingBytes returns the size of a ring that holds at least bulkBytes of payloads,
// and takes payloads of up to maxPayload.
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

type writer struct {
	_ cpu.CacheLinePad // goroutine ranks share a heap
	ring
	// The reader's position when last loaded.
	freedFrames, freedBytes uint64
	refused                 bool
	_                       cpu.CacheLinePad
}

func (w *writer) fits(end uint64) bool {
	return w.frames-w.freedFrames < uint64(len(w.slots)) && end-w.freedBytes <= uint64(len(w.bulk))
}

func (w *writer) Send(header *btl.Header, payload []byte, _ bool) bool {
	s := w.slot(0)
	to, end := s.inline[:], w.bytes
	if len(payload) > inlineBytes {
		to, end = w.place(len(payload))
	}
	if !w.fits(end) {
		w.freedFrames, w.freedBytes = w.readSlots.Load(), w.readBulk.Load()
		if w.refused = !w.fits(end); w.refused {
			return false
		}
	}
	copy(to, payload)
	s.header[0], s.header[1], s.header[2], s.header[3] = header[0], header[1], header[2], header[3]
	w.frames, w.bytes = w.frames+1, end
	s.stamp.Store(w.frames<<32 | uint64(len(payload)))
	w.wake(&w.readerAsleep)
	if w.frames%touchedSlots == 0 {
		w.touchAhead()
	}
	return true
}

// Each side touches slots before it needs them, so that in a stream of small frames
// the cache misses overlap. It changes nothing that the other side reads.
const touchedSlots = 16

func (w *writer) touchAhead() {
	if w.frames+2*touchedSlots-w.freedFrames <= uint64(len(w.slots)) {
		for ahead := range uint64(touchedSlots) {
			w.slot(touchedSlots + ahead).header[0] = 0
		}
	}
}

type reader struct {
	_ cpu.CacheLinePad
	ring
	peer int
	// The position last stored.
	reportedFrames, reportedBytes uint64
	_                             cpu.CacheLinePad
}

var errBadLength = errors.New("a frame's length exceeds its ring")

// read delivers up to limit frames, and reports whether there were any.
func (r *reader) read(to btl.Receiver, limit int) (worked bool) {
	for ; limit > 0; limit-- {
		s := r.slot(0)
		stamp := s.stamp.Load()
		if uint32(stamp>>32) != uint32(r.frames+1) {
			break
		}
		var payload []byte
		switch length := int(uint32(stamp)); {
		case length <= inlineBytes:
			payload = s.inline[:length]
		case length <= len(r.bulk)/quarters:
			payload, r.bytes = r.place(length)
		default:
			to.Fail(r.peer, errBadLength)
			return worked
		}
		if worked {
			r.slot(touchedSlots / 2).stamp.Load()
		}
		to.Deliver(r.peer, &s.header, payload)
		r.frames++
		worked = true
		if r.frames-r.reportedFrames >= uint64(len(r.slots)/quarters) || r.bytes-r.reportedBytes >= uint64(len(r.bulk)/quarters) {
			r.report()
		}
	}
	return worked
}

func (r *reader) report() {
	r.reportedFrames, r.reportedBytes = r.frames, r.bytes
	r.readSlots.Store(r.frames)
	r.readBulk.Store(r.bytes)
	r.wake(&r.writerAsleep)
}
