package inproc

import (
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/btl"
)

// inbox is one queue for all the frames to a rank. It costs a lock for each frame,
// but holds memory only for those in flight, however many peers there are.
type inbox struct {
	receiver btl.Receiver
	wake     func()
	spare    *sync.Pool // of *batch, for the whole job

	filled atomic.Bool // pending is not nil
	mu     sync.Mutex
	// The rest is guarded by mu.
	pending *batch
	asleep  bool
}

// batch is frames in their order of arrival, and their payloads end to end.
type batch struct {
	frames   []frame
	payloads []byte
}

type frame struct {
	from   *sender
	header btl.Header
	length int
}

const (
	frameBytes = 48 // the size of a frame, without its payload
	// Once a peer has windowBytes in an inbox, it waits.
	windowBytes = 32 << 10
	// A batch that a burst has grown past mostSpareBytes is not used again.
	mostSpareBytes = 256 << 10
)

// sender is the btl.Endpoint from one rank to an inbox.
type sender struct {
	from   *component
	to     *inbox
	queued int  // bytes in to.pending; guarded by to.mu
	waits  bool // a frame was refused; guarded by to.mu
}

func (s *sender) Send(header *btl.Header, payload []byte, _ bool) bool {
	in := s.to
	in.mu.Lock()
	defer in.mu.Unlock()
	if s.waits = s.queued >= windowBytes; s.waits {
		return false
	}
	if in.pending == nil {
		if in.pending, _ = in.spare.Get().(*batch); in.pending == nil {
			in.pending = new(batch)
		}
		in.filled.Store(true)
	}
	in.pending.frames = append(in.pending.frames, frame{s, *header, len(payload)})
	in.pending.payloads = append(in.pending.payloads, payload...)
	s.queued += frameBytes + len(payload)
	if in.asleep {
		in.asleep = false
		in.wake()
	}
	return true
}

func (in *inbox) poll() (worked bool) {
	if !in.filled.Load() {
		return false
	}
	b := in.take()
	payloads := b.payloads
	for i := range b.frames {
		f := &b.frames[i]
		in.receiver.Deliver(f.from.from.rank, &f.header, payloads[:f.length:f.length])
		payloads = payloads[f.length:]
	}
	if cap(b.frames)*frameBytes+cap(b.payloads) <= mostSpareBytes {
		b.frames, b.payloads = b.frames[:0], b.payloads[:0]
		in.spare.Put(b)
	}
	return true
}

// take empties the inbox, which lets its senders go on.
func (in *inbox) take() *batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := in.pending
	in.pending = nil
	in.filled.Store(false)
	for i := range b.frames {
		s := b.frames[i].from
		if s.queued = 0; s.waits {
			s.waits = false
			s.from.env.Wake()
		}
	}
	return b
}

func (in *inbox) setAsleep(asleep bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.asleep = asleep
}
