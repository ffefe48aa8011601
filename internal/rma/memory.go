package rma

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/job"
)

// Expose makes memory this rank's part.
func (w *Window) Expose(memory []byte) {
	if bindAll(); memory == nil {
		memory = []byte{}
	}
	w.Own().Memory, w.Own().control = memory, new(control)
}

// ErrNoRoom is matched by the error of Allocate if a node lacks the memory.
var ErrNoRoom = errors.New("out of memory")

type noRoomError struct{ error }

func (e noRoomError) Unwrap() []error { return []error{e.error, ErrNoRoom} }

// Allocate gives every part its memory, collectively. A node's is a control for each of its
// ranks, and from the next page on their parts. If that cannot be shared, each rank has its own.
// Each part begins at a multiple of alignBytes, a power of two up to the size of a page.
func (w *Window) Allocate(alignBytes int) error {
	bindAll()
	var near []*Part
	total := 0
	for rank := range w.Parts {
		if w.IsNear(rank) {
			near, total = append(near, &w.Parts[rank]), roundUp(total, alignBytes)+w.Parts[rank].Bytes
		}
	}
	if err := w.agree(CheckRoom(total)); errors.Is(err, errs.ErrArg) {
		return noRoomError{err}
	} else if err != nil {
		return err
	}
	start := roundUp(len(near)*controlBytes, os.Getpagesize())
	memory, err := w.share(start + total + alignBytes - 1)
	if errors.Is(err, errs.ErrArg) {
		if w.Comm.Rank == 0 && len(w.Parts) > 1 {
			w.Logger.Warn("the ranks of a node cannot share a window's memory, so each has only its own part", "reason", err)
		}
		memory = make([]byte, roundUp(w.Own().Bytes+alignBytes-1, wordBytes))
		w.Expose(aligned(memory, alignBytes)[:w.Own().Bytes])
		return nil
	} else if err != nil {
		return err
	}

	if w.Shared = true; len(near) == len(w.Parts) && alignBytes == 1 {
		w.Whole = memory[start:]
	}
	controls := Elements[control](memory[:start])
	memory = aligned(memory, alignBytes) // which moves only memory of the Go heap
	for i, p := range near {
		start = roundUp(start, alignBytes)
		p.Memory, p.control = memory[start:start+p.Bytes:start+p.Bytes], &controls[i]
		start += p.Bytes
	}
	if w.heaps() != nil {
		w.heapControl = &controls[0]
	}
	return nil
}

const wordBytes = 8

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func aligned(memory []byte, alignBytes int) []byte { return memory[-addressOf(memory)&(alignBytes-1):] }

// ShareWords returns zeroed words that the ranks of this node share. It is collective.
func (w *Window) ShareWords(count int) ([]atomic.Uint64, error) {
	memory, err := w.share(count * wordBytes)
	return Elements[atomic.Uint64](memory), err
}

// ReleaseMemory gives back the shared memory. Slices of it stay valid.
func (w *Window) ReleaseMemory() {
	for _, retire := range w.retirements {
		retire()
	}
	w.retirements = nil
}

// address is how the ranks of a node find the memory that the first of them has made. The
// nonce is repeated at its end.
type address struct {
	Node, Pid, FD int64
	Nonce         [16]byte
}

// heaps returns the memory that goroutine ranks are sharing, by nonce, or nil among processes.
// They use the Go heap, since the race detector sees no other memory.
func (w *Window) heaps() *sync.Map { return job.Shared[sync.Map](w.Job, "window memory") }

// share returns zeroed memory of this node's. It is collective, and fails on every rank or none:
// with ErrArg, unless the communication fails.
func (w *Window) share(size int) (memory []byte, err error) {
	first := 0
	for !w.IsNear(first) {
		first++
	}
	where := address{Node: int64(w.Job.Node(w.Job.Rank))}
	nonceAt := roundUp(size, wordBytes)
	var segment *shmem.Segment
	var encoded []byte
	var failure error
	if first == w.Comm.Rank {
		if memory, segment, failure = w.create(nonceAt, &where); failure == nil {
			encoded, _ = binary.Append(nil, binary.LittleEndian, where) // it has a fixed size
		}
		if heaps := w.heaps(); heaps != nil {
			defer heaps.Delete(where.Nonce)
		}
	}
	encoded, err = w.Comm.Combine(encoded, comm.Concatenate)
	if err == nil && first != w.Comm.Rank {
		memory, segment, failure = w.attach(nonceAt, where.Node, encoded)
	}
	if err == nil {
		err = w.agree(failure)
	}
	if segment != nil {
		_ = segment.File.Close() // the mapping is enough
		if err != nil {
			_ = segment.Close() // fails only for memory that is not mapped
		} else {
			w.retirements = append(w.retirements, place(segment))
			memory = segment.Bytes
		}
	}
	if err != nil {
		return nil, err
	}
	return memory[:size:size], nil
}

func (w *Window) create(nonceAt int, where *address) (memory []byte, segment *shmem.Segment, err error) {
	size := nonceAt + len(where.Nonce)
	_, _ = rand.Read(where.Nonce[:]) // never fails
	if heaps := w.heaps(); heaps != nil {
		memory = make([]byte, size)
		heaps.Store(where.Nonce, memory)
	} else if segment, err = shmem.Create(size); err != nil {
		return nil, nil, err
	} else {
		memory, where.Pid, where.FD = segment.Bytes, int64(os.Getpid()), int64(segment.File.Fd())
		copy(memory[nonceAt:], where.Nonce[:])
	}
	return memory, segment, nil
}

var errNotFound = errors.New("the memory of this node's first rank is not to be found")

func (w *Window) attach(nonceAt int, node int64, addresses []byte) ([]byte, *shmem.Segment, error) {
	where := address{Node: -1}
	for where.Node != node {
		n, err := binary.Decode(addresses, binary.LittleEndian, &where)
		if err != nil {
			return nil, nil, errNotFound
		}
		addresses = addresses[n:]
	}
	if heaps := w.heaps(); heaps != nil {
		if memory, found := heaps.Load(where.Nonce); found {
			return memory.([]byte), nil, nil
		}
		return nil, nil, errNotFound
	}
	segment, err := shmem.MapFrom(int(where.Pid), int(where.FD), nonceAt+len(where.Nonce))
	switch {
	case err != nil:
		return nil, nil, err
	case !bytes.Equal(segment.Bytes[nonceAt:], where.Nonce[:]):
		return nil, segment, errNotFound
	}
	return segment.Bytes, segment, nil
}

// agree returns, on every rank, the lowest rank's failure as ErrArg, or nil.
func (w *Window) agree(failure error) error {
	var text []byte
	if failure != nil {
		text = fmt.Appendf(nil, "on world rank %d: %v", w.Job.Rank, failure)
	}
	text, err := w.Comm.Combine(text, func(lower, higher []byte) []byte {
		if len(lower) > 0 {
			return lower
		}
		return higher
	})
	if err == nil && len(text) > 0 {
		err = errs.New(errs.ErrArg, "%s", text)
	}
	return err
}
