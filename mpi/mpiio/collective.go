package mpiio

import (
	"cmp"
	"math"
	"slices"

	"github.com/mica-mpi/mica/internal/typemap"
	"github.com/mica-mpi/mica/mpi"
)

// Two-phase I/O (del Rosario, Bordawekar and Choudhary, 1993). The file is cut into aligned
// windows, which are dealt in turn to a few ranks, the aggregators. In a round each
// aggregator serves one window: the ranks tell it which runs they have there, it swaps their
// data with them, and it writes or reads the window in as few calls as the holes allow.
// Rounds without data are skipped.
//
// Needs: views that do not overlap themselves, and for a read a file with a size.
// Cost:  an Alltoall a round, and the data crosses once. An aggregator holds a window and
//        as much again of pieces. A rank holds the runs of one round, and their data too
//        unless its buffer is contiguous.

// A preference is how a rank would have a collective access done. The greatest decides.
const (
	hasNothing    = iota
	hasSmallBlock // one: worth gathering, but not at the cost of moving others' large ones
	hasLargeBlocks
	needsTwoPhase
	needsAlone
)

// transferTogether carries out a collective access, and returns this rank's bytes.
func (f *File) transferTogether(a *access) (bytes int, err error) {
	preferences, err := f.team.agree(a.refusal, f.preference(a))
	if err != nil {
		return 0, err
	}
	var own error
	if preferences.greatest == needsTwoPhase || preferences.greatest == hasSmallBlock {
		x := twoPhase{File: f, access: a, scratch: f.scratch.Get().(*scratch)}
		defer f.scratch.Put(x.scratch)
		if err := x.run(); err != nil {
			return 0, err
		}
		bytes, own = x.end-a.first, x.failure
	} else {
		bytes, own = f.transferAlone(a)
	}
	if err := f.team.check(own); err != nil {
		return 0, err
	}
	return bytes, nil
}

func (f *File) preference(a *access) int {
	switch bytes := a.end - a.first; {
	case f.hints.Never, a.atomicLock != nil, a.view.overlapping, a.direction == reading && !f.regular, f.team.comm.Size() == 1 && !f.hints.Always:
		return needsAlone
	case f.hints.Always, a.view.hasMoreBlocks(a.first, a.end, max(1, bytes/largeBlockBytes)):
		return needsTwoPhase
	case bytes >= largeBlockBytes:
		return hasLargeBlocks
	case bytes > 0:
		return hasSmallBlock
	}
	return hasNothing
}

// A piece is what a rank has in an aggregator's window.
type piece struct{ Runs, Bytes int }

// A notice is what each rank tells each other at the start of a round.
type notice struct {
	Piece piece
	// Next is the offset of the sender's first byte after the round, or one of the below.
	Next int
}

const (
	nextFailed = -1
	nextNone   = math.MaxInt
)

const (
	runsTag = iota
	dataTag
)

// runBytes is the size of a typemap.Run.
const runBytes = 32

type twoPhase struct {
	*File
	access  *access
	scratch *scratch
	// The indices [first, end) are still to be moved.
	first, end int
	// failure is this rank's first of the file system. It still does its part of that round.
	failure error

	sent, received []notice // by rank
	pending        []*mpi.Request
}

// run returns an error only if communication fails.
func (x *twoPhase) run() error {
	if x.first, x.end = x.access.first, x.access.end; x.access.direction == reading {
		x.end, x.failure = x.readableEnd(x.access)
	}
	ranks := x.team.comm.Size()
	x.sent, x.received = make([]notice, ranks), make([]notice, ranks)
	roundBytes := len(x.aggregators) * x.hints.WindowBytes
	next, err := mpi.AllreduceValue(x.team.comm, x.nextOffset(), mpi.Min)
	for err == nil && next != nextFailed && next != nextNone {
		next, err = x.round(next - next%roundBytes)
	}
	// The buffer must be the caller's again, even after a death.
	if err != nil {
		err = x.team.end(err)
		for _, r := range x.pending {
			_ = r.Cancel()
			_, _ = r.Wait()
		}
	}
	return err
}

func (x *twoPhase) nextOffset() int {
	switch {
	case x.failure != nil:
		return nextFailed
	case x.first == x.end:
		return nextNone
	}
	return x.access.view.offset(x.first)
}

// round moves the windows from an offset on, and returns the least Next.
func (x *twoPhase) round(start int) (next int, err error) {
	first := x.first
	x.plan(start)
	if err := x.team.comm.Alltoall(mpi.Slice(x.sent), mpi.Slice(x.received)); err != nil {
		return 0, err
	}
	next = slices.MinFunc(x.received, func(a, b notice) int { return cmp.Compare(a.Next, b.Next) }).Next
	if next == nextFailed {
		return next, nil
	}

	data := x.access.packed(first, x.first, &x.scratch.own)
	x.post(x.scratch.ownRuns, data)
	if turn := slices.Index(x.aggregators, x.team.comm.Rank()); turn >= 0 {
		if err := x.serve(start + turn*x.hints.WindowBytes); err != nil {
			return 0, err
		}
	}
	if err := x.await(0); err != nil {
		return 0, err
	}
	x.access.deliver(data, first)
	return next, nil
}

// plan takes this rank's pieces of a round off what is to be moved, and fills in its notices.
func (x *twoPhase) plan(start int) {
	v, runs := x.access.view, x.scratch.ownRuns[:0]
	for turn, aggregator := range x.aggregators {
		end, earlier := v.before(start+(turn+1)*x.hints.WindowBytes, x.first, x.end), len(runs)
		runs = slices.AppendSeq(runs, v.runs(x.first, end))
		x.sent[aggregator].Piece, x.first = piece{len(runs) - earlier, end - x.first}, end
	}
	x.scratch.ownRuns = runs
	next := x.nextOffset()
	for rank := range x.sent {
		x.sent[rank].Next = next
	}
}

// post starts this rank's messages with the aggregators.
func (x *twoPhase) post(runs []typemap.Run, data []byte) {
	comm := x.team.comm
	transfer := comm.Irecv
	if x.access.direction == writing {
		transfer = comm.Isend
	}
	for _, aggregator := range x.aggregators {
		if p := x.sent[aggregator].Piece; p.Bytes > 0 {
			x.pending = append(x.pending,
				comm.Isend(mpi.Slice(runs[:p.Runs]), aggregator, runsTag), transfer(mpi.Slice(data[:p.Bytes]), aggregator, dataTag))
			runs, data = runs[p.Runs:], data[p.Bytes:]
		}
	}
}

// await waits for the pending requests, but for the oldest few.
func (x *twoPhase) await(keep int) error {
	err := mpi.WaitAll(x.pending[keep:]...)
	if err == nil {
		x.pending = x.pending[:keep]
	}
	return err
}

// serve is an aggregator's part of a round. The ranks' pieces may overlap, so it takes them
// in batches that fit its scratch memory.
func (x *twoPhase) serve(start int) error {
	w, opened := &x.scratch.window, false
	for low, high := 0, 0; low < len(x.received); low = high {
		var total piece
		if high, total = x.batchFrom(low); total.Bytes == 0 {
			continue
		}
		if !opened {
			w.reset(start, x.hints.WindowBytes)
			opened = true
		}
		if err := x.serveBatch(low, high, total); err != nil {
			return err
		}
	}
	if opened && x.access.direction == writing {
		x.failure = w.write(x.file)
	}
	return nil
}

// batchFrom returns the end of the batch that starts at a rank, and the sum of its pieces.
func (x *twoPhase) batchFrom(low int) (high int, total piece) {
	for high = low; high < len(x.received); high++ {
		p := x.received[high].Piece
		more := piece{total.Runs + p.Runs, total.Bytes + p.Bytes}
		if total.Bytes > 0 && max(more.Bytes, more.Runs*runBytes) > x.hints.WindowBytes {
			break
		}
		total = more
	}
	return high, total
}

// serveBatch moves the pieces of the ranks [low, high) into or out of the window.
func (x *twoPhase) serveBatch(low, high int, total piece) error {
	comm, s, own := x.team.comm, x.scratch, len(x.pending)
	runs, data := resize(&s.servedRuns, total.Runs), resize(&s.served, total.Bytes)
	eachPiece := func(start func(rank int, runs []typemap.Run, data []byte) *mpi.Request) {
		runs, data := runs, data
		for rank := low; rank < high; rank++ {
			if p := x.received[rank].Piece; p.Bytes > 0 {
				x.pending = append(x.pending, start(rank, runs[:p.Runs], data[:p.Bytes]))
				runs, data = runs[p.Runs:], data[p.Bytes:]
			}
		}
	}
	eachPiece(func(rank int, runs []typemap.Run, _ []byte) *mpi.Request {
		return comm.Irecv(mpi.Slice(runs), rank, runsTag)
	})
	if x.access.direction == writing {
		eachPiece(func(rank int, _ []typemap.Run, data []byte) *mpi.Request {
			return comm.Irecv(mpi.Slice(data), rank, dataTag)
		})
	}
	if err := x.await(own); err != nil {
		return err
	}
	if x.access.direction == writing {
		s.window.store(runs, data)
		return nil
	}
	if x.failure == nil {
		x.failure = s.window.read(x.file, runs, data)
	}
	eachPiece(func(rank int, _ []typemap.Run, data []byte) *mpi.Request {
		return comm.Isend(mpi.Slice(data), rank, dataTag)
	})
	return x.await(own)
}
