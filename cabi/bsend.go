//go:build linux && cgo

package cabi

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	goRequest "github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/mpi"
)

// A sendBuffer is the place for the buffer of a process or a communicator. The attached memory only
// sets how much may be under way: the copies lie in Go's heap, and so never fail for want of a gap.
type sendBuffer struct {
	// The fields are guarded by buffers.
	attached bool
	address  address
	size     int
	sends    []bufferedSend
	held     int   // the bytes of sends
	kept     int   // how many sends the last sweep has left
	err      error // of a send that nobody has waited for
}

type bufferedSend struct {
	*mpi.Request
	bytes int
}

var (
	processBuffer sendBuffer
	buffers       = struct {
		sync.Mutex
		attached map[*sendBuffer]bool
	}{attached: map[*sendBuffer]bool{}}
)

func (b *sendBuffer) attach(a address, size int) error {
	buffers.Lock()
	defer buffers.Unlock()
	switch {
	case b.attached:
		return fail(errBuffer, "a buffer is already attached")
	case a == bufferAutomatic:
		size = 0
	case size < 0:
		return fail(errArg, "size %d is negative", size)
	}
	b.attached, b.address, b.size, buffers.attached[b] = true, a, size, true
	return nil
}

func (b *sendBuffer) detach(a *address, size *int) error {
	err := b.flush()
	buffers.Lock()
	defer buffers.Unlock()
	*a, *size, *b = b.address, b.size, sendBuffer{}
	delete(buffers.attached, b)
	return err
}

// sweep forgets the sends that are complete. It needs the lock.
func (b *sendBuffer) sweep() {
	b.sends = slices.DeleteFunc(b.sends, func(s bufferedSend) bool {
		outcome := host.Collect(s.Request)
		if outcome.Done {
			b.held, b.err = b.held-s.bytes, cmp.Or(b.err, outcome.Err)
		}
		return outcome.Done
	})
	b.kept = len(b.sends)
}

func (b *sendBuffer) pending() []bufferedSend {
	buffers.Lock()
	defer buffers.Unlock()
	return slices.Clone(b.sends)
}

func (b *sendBuffer) flush() error { return b.await(b.pending()) }

func (b *sendBuffer) await(sends []bufferedSend) error {
	for _, s := range sends {
		_, _ = s.Wait() // the sweep finds the error
	}
	buffers.Lock()
	defer buffers.Unlock()
	b.sweep()
	err := b.err
	b.err = nil
	return err
}

func (b *sendBuffer) iflush(owner *errorOwner, h *requestHandle) error {
	sends := b.pending()
	operation, complete := host.NewRequest(calls.BufferIflush)
	go func() { complete(goRequest.Nothing, b.await(sends)) }()
	return h.start(owner, operation)
}

// unlessSurvived drops a loss that the job outlives. MPI_Comm_free and MPI_Finalize must succeed after one.
func unlessSurvived(err error) error {
	if isLoss(err) && host.Survives() {
		return nil
	}
	return err
}

func flushAllBuffers() (err error) {
	buffers.Lock()
	var all []*sendBuffer
	for b := range buffers.attached {
		all = append(all, b)
	}
	buffers.Unlock()
	for _, b := range all {
		err = cmp.Or(err, unlessSurvived(b.flush()))
	}
	return err
}

func (b *sendBuffer) lacksRoom(bytes int) bool {
	return b.address != bufferAutomatic && b.held+bytes > b.size
}

func (c *communicator) bsend(data mpi.Buffer, dest, tag int) error {
	refuseInPlace(data)
	if dest == mpi.ProcNull {
		return c.Send(data, dest, tag)
	}
	buffers.Lock()
	defer buffers.Unlock()
	b := &processBuffer
	if c.buffer.attached {
		b = &c.buffer
	}
	if len(b.sends) > 0 && b.lacksRoom(data.Len()) {
		_, _, _ = b.sends[0].Test() // a round of progress may make room
		b.sweep()
	} else if len(b.sends) > 2*b.kept {
		b.sweep()
	}
	switch {
	case !b.attached:
		return fail(errBuffer, "no buffer is attached; call MPI_Buffer_attach first")
	case b.lacksRoom(data.Len()):
		return fail(errBuffer, "%d bytes on top of the %d of earlier sends exceed the attached buffer of %d", data.Len(), b.held, b.size)
	}
	packed := make([]byte, data.Len())
	data.PackAt(packed, 0)
	send := c.Isend(datatype.Bytes(packed), dest, tag)
	if outcome := host.Collect(send); outcome.Done {
		return outcome.Err
	}
	b.sends, b.held = append(b.sends, bufferedSend{send, len(packed)}), b.held+len(packed)
	return nil
}

func (c *communicator) ibsend(data mpi.Buffer, dest, tag int, h *requestHandle) error {
	*h = requestHandle(requestNull)
	if err := c.bsend(data, dest, tag); err != nil {
		return err
	}
	h.create(c.owner, nil)
	return nil
}

func (c *communicator) bsendInit(data mpi.Buffer, dest, tag int, h *requestHandle) error {
	start := func() (*mpi.Request, error) { return nil, c.bsend(data, dest, tag) }
	err := h.persistWith(c.owner, &hooks{start: start, free: c.release})(c.BsendInit(data, dest, tag)) // which checks the arguments
	if err == nil {
		c.holds.Add(1)
	}
	return err
}
