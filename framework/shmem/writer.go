package shmem

import (
	"golang.org/x/sys/cpu"

	"github.com/mica-mpi/mica/framework/btl"
)

// writer is the writing end of a ring, and a btl.Endpoint.
type writer struct {
	_ cpu.CacheLinePad // goroutine ranks share a heap
	ring
	// The reader's position when last loaded.
	freedFrames, freedBytes uint64
	refused                 bool
	// burst counts the frames sent since *polls came to be burstPoll.
	polls     *uint64
	burstPoll uint64
	burst     int
	lastBurst int // the length of the one before
	_         cpu.CacheLinePad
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
	if w.burstPoll != *w.polls {
		w.burstPoll, w.lastBurst, w.burst = *w.polls, w.burst, 0
	}
	// Programs repeat themselves. If another frame is due, its line comes with this one's.
	if w.burst++; w.burst < min(w.lastBurst, leastBurst) {
		prefetchForWriting(w.slot(1).start(), linePair/2)
	}
	copy(to, payload)
	s.header[0], s.header[1], s.header[2], s.header[3] = header[0], header[1], header[2], header[3]
	w.frames, w.bytes = w.frames+1, end
	s.stamp.Store(w.frames<<32 | uint64(len(payload)))
	w.wake(&w.readerAsleep)
	if w.burst >= leastBurst || len(payload) > firstLineBytes {
		w.prefetch(len(payload))
	}
	return true
}

// A run of leastBurst frames with no poll between them is taken for a stream.
const (
	leastBurst          = 3
	prefetchedSlots     = 4
	mostPrefetchedBytes = 1 << 10
)

// prefetch asks for the lines that further frames of this length will fill, since
// storing a stamp waits for them. Outside a stream it leaves the stamps' lines to the
// reader, which is about to poll them.
func (w *writer) prefetch(length int) {
	slotBytes := linePair / 2
	if length > inlineBytes {
		if next, end := w.place(length); w.fits(end) {
			prefetchForWriting(&next[0], min(length, mostPrefetchedBytes))
		}
	} else if length > firstLineBytes {
		slotBytes = linePair
		prefetchForWriting(&w.slot(0).inline[firstLineBytes], 1)
	}
	if w.burst == leastBurst {
		for ahead := range uint64(prefetchedSlots) {
			prefetchForWriting(w.slot(ahead).start(), slotBytes)
		}
	}
	if w.burst >= leastBurst {
		prefetchForWriting(w.slot(prefetchedSlots).start(), slotBytes)
	}
}
