package mpiio

import (
	"errors"
	"io"
	"slices"

	"github.com/mica-mpi/mica/internal/typemap"
)

// scratch is the memory that one access uses beside its buffer.
type scratch struct {
	window window
	// own is for this rank's data and runs, and served for those of others.
	own, served         []byte
	ownRuns, servedRuns []typemap.Run
}

// transferAlone carries out an access without the other ranks, and returns the bytes moved.
// A short read is no error.
func (f *File) transferAlone(a *access) (int, error) {
	if a.atomicLock != nil && a.first < a.end {
		return f.transferAtomically(a)
	}
	return f.transferUnlocked(a)
}

func (f *File) transferUnlocked(a *access) (int, error) {
	s := f.scratch.Get().(*scratch)
	defer f.scratch.Put(s)
	if a.direction == reading && f.regular && a.isDense() {
		return f.readThroughWindow(a, s)
	}
	step := a.end - a.first
	if _, ok := a.buffer.Contiguous(); !ok {
		step = a.windowBytes
	}
	for first := a.first; first < a.end; first += step {
		memory := a.packed(first, min(first+step, a.end), &s.own)
		n, err := f.transferBlocks(a, first, memory)
		if a.deliver(memory[:n], first); n < len(memory) {
			return first + n - a.first, err
		}
	}
	return a.end - a.first, nil
}

// transferBlocks moves the data from an index on, by one system call for each block.
func (f *File) transferBlocks(a *access, first int, memory []byte) (moved int, _ error) {
	transfer := f.file.ReadAt
	if a.direction == writing {
		transfer = f.file.WriteAt
	}
	for offset, bytes := range a.view.blocks(first, first+len(memory)) {
		n, err := transfer(memory[moved:][:bytes], int64(offset))
		if moved += n; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return moved, ioError(err)
		}
	}
	return moved, nil
}

// isDense reports whether the blocks lie so close that it is quicker to read the holes too.
func (a *access) isDense() bool {
	const fewBlocks = 2
	if a.first == a.end || a.view.overlapping {
		return false
	}
	span := a.view.offset(a.end-1) - a.view.offset(a.first)
	return a.view.hasMoreBlocks(a.first, a.end, max(fewBlocks, span/smallHoleBytes))
}

// readThroughWindow reads a window of the file at a time, and picks the data out of that.
func (f *File) readThroughWindow(a *access, s *scratch) (int, error) {
	end, err := f.readableEnd(a)
	if err != nil {
		return 0, err
	}
	for first, next := a.first, 0; first < end; first = next {
		start := a.view.offset(first)
		next = a.view.before(start+a.windowBytes, first, end)
		s.window.reset(start, a.view.offset(next-1)+1-start)
		s.ownRuns = slices.AppendSeq(s.ownRuns[:0], a.view.runs(first, next))
		memory := a.packed(first, next, &s.own)
		if err := s.window.read(f.file, s.ownRuns, memory); err != nil {
			return first - a.first, err
		}
		a.deliver(memory, first)
	}
	return end - a.first, nil
}

// readableEnd returns the end of the access's indices that lie in the file.
func (f *File) readableEnd(a *access) (int, error) {
	size, err := f.size()
	return a.view.before(size, a.first, a.end), err
}
