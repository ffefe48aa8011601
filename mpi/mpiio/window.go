package mpiio

import (
	"errors"
	"io"
	"iter"
	"math/bits"
	"os"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typemap"
)

// smallHoleBytes is about as much as can be copied in the time of one more system call.
const smallHoleBytes = 8 << 10

// A window is a range of the file in memory. Every run given to it lies within that.
type window struct {
	start int
	data  []byte
	// wanted has a bit for each byte of data, set if some run covers it.
	wanted []uint64
}

func (w *window) reset(start, bytes int) {
	w.start = start
	resize(&w.data, bytes)
	clear(resize(&w.wanted, bytes/64+1))
}

// store copies in the data of some runs, for a later write.
func (w *window) store(runs []typemap.Run, packed []byte) {
	for _, r := range runs {
		w.want(r)
		for at := r.Offset - w.start; r.Count > 0; at, r.Count = at+r.Stride, r.Count-1 {
			packed = packed[copy(w.data[at:][:r.Bytes], packed):]
		}
	}
}

// write writes what has been stored, and never a byte between.
func (w *window) write(file *os.File) error {
	for from, to := range w.stretches(0) {
		if _, err := file.WriteAt(w.data[from:to], int64(w.start+from)); err != nil {
			return ioError(err)
		}
	}
	return nil
}

// read fills packed with the data of some runs, which lie before the end of the file.
func (w *window) read(file *os.File, runs []typemap.Run, packed []byte) error {
	defer clear(w.wanted)
	for _, r := range runs {
		if r.Stride-r.Bytes <= smallHoleBytes {
			r.Bytes, r.Count = (r.Count-1)*r.Stride+r.Bytes, 1
		}
		w.want(r)
	}
	for from, to := range w.stretches(smallHoleBytes) {
		if _, err := file.ReadAt(w.data[from:to], int64(w.start+from)); errors.Is(err, io.EOF) {
			return errs.New(errs.ErrIO, "%s shrank while it was read: %w", file.Name(), io.ErrUnexpectedEOF)
		} else if err != nil {
			return ioError(err)
		}
	}
	for _, r := range runs {
		for at := r.Offset - w.start; r.Count > 0; at, r.Count = at+r.Stride, r.Count-1 {
			packed = packed[copy(packed, w.data[at:][:r.Bytes]):]
		}
	}
	return nil
}

const allBits = ^uint64(0)

func (w *window) want(r typemap.Run) {
	for at := r.Offset - w.start; r.Count > 0; at, r.Count = at+r.Stride, r.Count-1 {
		from, to := uint(at), uint(at+r.Bytes)
		mask := allBits << (from % 64)
		for word := from / 64; word < to/64; word++ {
			w.wanted[word] |= mask
			mask = allBits
		}
		w.wanted[to/64] |= mask &^ (allBits << (to % 64))
	}
}

// stretches yields the ranges of data that are wanted, joined across holes up to a size.
func (w *window) stretches(holeBytes int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := w.next(0, true); from < len(w.data); {
			var to int
			following := from
			for more := true; more; more = following < len(w.data) && following-to <= holeBytes {
				to = w.next(following, false)
				following = w.next(to, true)
			}
			if !yield(from, to) {
				return
			}
			from = following
		}
	}
}

// next returns the first byte from some byte on that is wanted, or is not, or else len(data).
func (w *window) next(from int, wanted bool) int {
	flip, mask := allBits, allBits<<(from%64)
	if wanted {
		flip = 0
	}
	for word := from / 64; word < len(w.wanted); word, mask = word+1, allBits {
		if found := (w.wanted[word] ^ flip) & mask; found != 0 {
			return 64*word + bits.TrailingZeros64(found)
		}
	}
	return len(w.data)
}
