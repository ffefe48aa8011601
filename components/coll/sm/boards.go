package sm

import (
	"sync/atomic"
	"unsafe"

	"github.com/mica-mpi/mica/framework/shmem"
)

// The segment is a header, a board for each rank, and then each rank's slots.
//
// Invariants, which make the casts and the unsynchronized accesses safe:
//   - The segment is page-aligned, holds no Go pointers, and starts as zeros.
//   - Only a board's owner writes its cells, slots and failure. It writes a post
//     before storing the cell's stamp, and a failure before storing finished;
//     others read them only after loading that word.
//   - The owner reuses a cell or slot only after loading, from every other board, a
//     finished that is at least the stamp last posted there.
//   - A sleeper stores sleepingOn and sleepers before its last look at the word
//     that it awaits, and an owner loads them after each store of such a word.

// linePair is what a core's prefetcher fetches together.
const linePair = 128

const (
	// Cells let a rank run this many small posts ahead of the slowest reader.
	cellCount = 16
	slotCount = 4
)

type header struct {
	nonce    [16]byte
	sleepers atomic.Int32
	_        [linePair - 20]byte
}

// cell announces a post. A small post lies in it, the first 48 bytes in the cache
// line that the reader is already polling.
type cell struct {
	stamp  atomic.Uint64
	shape  uint64
	inline [linePair - 16]byte
}

type board struct {
	cells [cellCount]cell
	// finished is the last part that the owner will neither post nor read again.
	finished atomic.Uint64
	_        [linePair - 8]byte
	// sleepingOn is one more than the rank that should wake the owner.
	sleepingOn atomic.Int32
	_          [linePair - 4]byte
	failure    failure
}

// failure is why a board's owner last left a call early.
type failure struct {
	sequence      uint64
	class, length uint32
	text          [2*linePair - 16]byte
}

type boards struct {
	segment *shmem.Segment
	*header
	of        []board
	slots     []byte
	slotBytes int
}

// slotBytesFor keeps each rank's slice of a slot large enough to be worth a
// round of waiting, and two slots small enough for a core's own cache.
func slotBytesFor(ranks int) int { return min(ranks*(16<<10), 256<<10) }

func slotsOffset(ranks int) int {
	const page = 4096
	return (int(unsafe.Sizeof(header{})) + ranks*int(unsafe.Sizeof(board{})) + page - 1) / page * page
}

func segmentBytes(ranks int) int { return slotsOffset(ranks) + ranks*slotCount*slotBytesFor(ranks) }

// layOut views a segment of segmentBytes(ranks).
func layOut(segment *shmem.Segment, ranks int) *boards {
	start := unsafe.Pointer(unsafe.SliceData(segment.Bytes))
	return &boards{
		segment:   segment,
		header:    (*header)(start),
		of:        unsafe.Slice((*board)(unsafe.Add(start, unsafe.Sizeof(header{}))), ranks),
		slots:     segment.Bytes[slotsOffset(ranks):],
		slotBytes: slotBytesFor(ranks),
	}
}
