package sm

import (
	"math"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// A stamp is a call's sequence number above the number of a part. Ranks therefore
// agree on stamps even after a call that some of them left early. Calls with more
// parts, or later in a very long job, are handed down.
const (
	partBits     = 16
	lastPart     = 1<<partBits - 1
	lastSequence = math.MaxUint64 >> partBits
)

// position is where this rank has got to.
type position struct {
	stamp uint64 // of the current part
	last  uint64 // the last stamp that the current call may use
	shape shape
	call  *coll.Call

	cellStamps [cellCount]uint64 // of what we last posted in each
	slotStamps [slotCount]uint64
	// slowest is a part that every rank is known to have finished.
	slowest uint64
}

// begin reserves parts for a call, and reports whether enough were left. Calls share
// a sequence number if they are children of one.
func (t *team) begin(a *coll.Args) bool {
	first := a.Sequence() << partBits
	if t.stamp < first {
		// This rank may have failed before reaching a child that the others began.
		t.stamp = first - 1
		t.next()
	}
	t.last = first | lastPart
	if t.stamp > first || a.IsChild() {
		last := t.stamp + t.mostParts(a)
		if last > t.last {
			return false
		}
		t.last = last
	}
	t.shape, t.call = shapeOf(a), a.Call
	return true
}

// mostParts bounds what any method needs: two for each piece, and two to try a single copy.
func (t *team) mostParts(a *coll.Args) uint64 {
	piece := t.slotBytes / 2
	if a.Operation == coll.Alltoall {
		piece = max(1, t.alltoallPiece())
	}
	return uint64(2*(a.Bytes/piece) + 4)
}

// fits reports whether bytes can be moved in pieces of that size, with two parts
// for each.
func fits(bytes, piece int) bool { return piece > 0 && bytes < piece*(lastPart/2) }

// index spreads successive parts, and successive calls, over the cells and slots.
func index(stamp uint64) uint64 { return stamp + stamp>>partBits }

// memory returns where rank's post of that size lies.
func (t *team) memory(rank int, stamp uint64, bytes int) []byte {
	i := index(stamp)
	if bytes <= len(cell{}.inline) {
		return t.of[rank].cells[i%cellCount].inline[:bytes]
	}
	return t.slots[(rank*slotCount+int(i%slotCount))*t.slotBytes:][:bytes]
}

// claim returns the memory of this rank's post for the current part, once nobody
// needs what was there before.
func (t *team) claim(bytes int) ([]byte, error) {
	i := index(t.stamp)
	previous := t.cellStamps[i%cellCount]
	t.cellStamps[i%cellCount] = t.stamp
	if bytes > len(cell{}.inline) {
		previous = max(previous, t.slotStamps[i%slotCount])
		t.slotStamps[i%slotCount] = t.stamp
	}
	if previous > t.slowest {
		if err := t.awaitReaders(previous); err != nil {
			return nil, err
		}
	}
	return t.memory(t.rank, t.stamp, bytes), nil
}

func (t *team) awaitReaders(stamp uint64) error {
	slowest := t.stamp - 1
	for rank := range t.of {
		if rank == t.rank {
			continue
		}
		finished := &t.of[rank].finished
		if err := t.await(rank, finished, stamp); err != nil {
			return err
		}
		slowest = min(slowest, finished.Load())
	}
	t.slowest = slowest
	return nil
}

// post lets the others read what claim returned.
func (t *team) post() {
	c := &t.of[t.rank].cells[index(t.stamp)%cellCount]
	c.shape = uint64(t.shape)
	c.stamp.Store(t.stamp)
	t.wakeSleepers()
}

// read waits for rank's post for the current part, which has that size.
func (t *team) read(rank, bytes int) ([]byte, error) {
	c := &t.of[rank].cells[index(t.stamp)%cellCount]
	if c.stamp.Load() != t.stamp {
		if err := t.await(rank, &c.stamp, t.stamp); err != nil {
			return nil, err
		}
		if c.stamp.Load() != t.stamp {
			return nil, t.whyLeft(rank)
		}
	}
	if theirs := shape(c.shape); theirs != t.shape {
		if err := t.checkShape(rank, theirs); err != nil {
			return nil, err
		}
	}
	return t.memory(rank, t.stamp, bytes), nil
}

// heardFromAll notes that every rank has posted the current part, and so has
// finished those before. It saves asking them.
func (t *team) heardFromAll() { t.slowest = t.stamp - 1 }

// next finishes the current part and begins another.
func (t *team) next() {
	t.of[t.rank].finished.Store(t.stamp)
	t.wakeSleepers()
	t.stamp++
}

// end finishes the call, whatever parts remain. A failure ends its siblings too.
func (t *team) end(err error) {
	if t.stamp = t.last; err != nil {
		t.recordFailure(err)
		t.stamp |= lastPart
	}
	t.next()
}

// inPieces calls part for each piece of bytes, in successive parts. Even for no
// bytes it calls it once, so that ranks that disagree find out.
func (t *team) inPieces(bytes, piece int, part func(offset, bytes int) error) error {
	for offset := 0; ; t.next() {
		if err := part(offset, min(piece, bytes-offset)); err != nil {
			return err
		}
		if offset += piece; offset >= bytes {
			return nil
		}
	}
}

// postPacked posts a range of a buffer's packed bytes, and returns the copy.
func (t *team) postPacked(from datatype.Buffer, offset, bytes int) ([]byte, error) {
	post, err := t.claim(bytes)
	if err == nil {
		from.PackAt(post, offset)
		t.post()
	}
	return post, err
}

// input returns the buffer that holds this rank's contribution.
func input(a *coll.Args) datatype.Buffer {
	if a.InPlace {
		return a.Recv
	}
	return a.Send
}
