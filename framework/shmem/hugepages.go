package shmem

import (
	"math/bits"
	"time"
)

// HugePages has the kernel move the memory that peers copy most into huge pages. A
// single copy must pin every page that it touches, which with small ones takes a
// third of its time. The contents and addresses stay the same, but the memory around
// a buffer, up to 2 MiB on each side, becomes resident.
//
// The zero HugePages is ready. It is not safe for concurrent use. It does nothing
// before Linux 6.1, on other systems, or where transparent huge pages are off.
type HugePages struct {
	since   time.Time
	traffic map[use]traffic
	stopped bool
}

// use tells apart buffers of different sizes that come to lie in one huge page.
type use struct {
	page      uint64
	sizeClass int
}

type traffic struct{ bytes, movedAt int }

const (
	hugePageBytes = 2 << 20
	// A page is moved once it has carried busyBytes within a period, which takes about
	// as long as moving it. Go's scavenger may split it again, so it is moved anew,
	// at next to no cost if it is whole, whenever its traffic has grown by backOff.
	busyBytes = 16 << 20
	period    = time.Second
	backOff   = 4
	// A move that takes longestMove had to compact memory, so it is the last.
	longestMove = 50 * time.Millisecond
)

// Note counts a copy of memory by a peer. Call it before giving out the [Address].
// Now and then it takes some milliseconds for each huge page that memory touches.
func (h *HugePages) Note(memory []byte) { h.note(Address(memory), len(memory), time.Now, collapse) }

func (h *HugePages) note(address uint64, bytes int, now func() time.Time, move func(page uint64)) {
	if t := now(); h.traffic == nil {
		h.since, h.traffic = t, map[use]traffic{}
	} else if t.Sub(h.since) > period {
		h.since = t
		clear(h.traffic)
	}
	for end := address + uint64(bytes); address < end && !h.stopped; {
		key := use{address &^ (hugePageBytes - 1), bits.Len(uint(bytes))}
		next := min(key.page+hugePageBytes, end)
		t := h.traffic[key]
		if t.bytes += int(next - address); t.bytes >= max(busyBytes, backOff*t.movedAt) {
			t.movedAt = t.bytes
			start := now()
			move(key.page)
			h.stopped = now().Sub(start) > longestMove
		}
		h.traffic[key], address = t, next
	}
}
