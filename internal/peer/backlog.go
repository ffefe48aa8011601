package peer

import (
	"iter"
	"slices"

	"github.com/mica-mpi/mica/framework/btl"
)

// Frame is a frame that waits for room in a btl, or a run of them that carry a range
// of one Body.
type Frame struct {
	Header btl.Header
	// Offset and End are the range still to go. If they are equal there is one frame.
	Offset, End int

	body    Body
	payload []byte // if body is nil
	inline  [inlineBytes]byte
	next    *Frame
}

// inlineBytes is the longest payload that Send queues without allocating.
const inlineBytes = 56

// Body is data that is not copied while its frames wait.
type Body interface {
	// Payload returns that of f's next frame, at most limit bytes from f.Offset, and may
	// change f.Header to suit. If the btl refuses the frame, it is asked again and must
	// give the same.
	Payload(f *Frame, limit int) []byte
	// Done is called once the btl has taken the last frame, or with the peer's failure.
	Done(err error)
}

// TrySend gives a frame straight to the btl, if nothing waits before it. If the btl
// refuses, it may hold a part, so the same frame must be queued next. p must not have
// failed.
func (p *Peer) TrySend(h *btl.Header, payload []byte) bool {
	return p.backlog == nil && p.endpoint.Send(h, payload, false)
}

// HasBacklog reports whether frames wait.
func (p *Peer) HasBacklog() bool { return p.backlog != nil }

// On a btl that batches, a run of small frames is held back until the next poll. The
// first few go at once, so that a halo exchange is not delayed.
const (
	unbatchedFrames = 4
	batchableBytes  = 4 << 10
)

// Batches counts a frame that nobody waits for yet, and reports whether it is better
// queued without a Flush.
func (l *Layer) Batches(p *Peer, bytes int) bool {
	return p.Transport.Batches && bytes <= batchableBytes && p.burst.Add(l.engine.Polls()) > unbatchedFrames
}

// Send sends a frame whose payload is at most btl.MinPayload, and copies it if it must
// wait. To a failed peer it does nothing.
func (l *Layer) Send(p *Peer, h btl.Header, payload []byte) {
	if p.Failure != nil {
		return
	}
	if len(payload) <= inlineBytes && p.backlog == nil {
		l.header = h
		if p.endpoint.Send(&l.header, l.payload[:copy(l.payload[:], payload)], false) {
			return
		}
	}
	l.queueCopy(p, h, payload)
	l.Flush(p)
}

// SendBatched is Send for a frame that may be one of many in a row.
func (l *Layer) SendBatched(p *Peer, h btl.Header, payload []byte) {
	if p.Failure == nil && l.Batches(p, len(payload)) {
		l.queueCopy(p, h, payload)
	} else {
		l.Send(p, h, payload)
	}
}

func (l *Layer) queueCopy(p *Peer, h btl.Header, payload []byte) {
	f := l.Queue(p, nil)
	f.Header, f.payload = h, append(f.inline[:0], payload...)
}

// Queue adds a frame to the backlog of a peer that has not failed, and returns it for
// the caller to fill in. It goes at the next Flush or poll.
func (l *Layer) Queue(p *Peer, body Body) *Frame {
	f := l.freeFrames
	if f == nil {
		f = new(Frame)
	}
	l.freeFrames, f.next, f.body = f.next, nil, body
	if p.backlog == nil {
		p.backlog = f
	} else {
		p.last.next = f
	}
	p.last = f
	l.queued++
	if !p.listed {
		p.listed, l.pollDue = true, true
		l.backlogged = append(l.backlogged, p)
	}
	return f
}

// keptFrames bounds the free list; what a longer backlog leaves goes to the collector.
const keptFrames = 1024

// dequeue drops the head of p's backlog.
func (l *Layer) dequeue(p *Peer, err error) {
	f := p.backlog
	body := f.body
	if p.backlog = f.next; f.next == nil {
		p.last = nil
	}
	if l.queued--; l.queued < keptFrames {
		f.Offset, f.End, f.body, f.payload, f.next = 0, 0, nil, nil, l.freeFrames
		l.freeFrames = f
	}
	if body != nil {
		body.Done(err)
	}
}

// Flush sends from p's backlog until the btl refuses.
func (l *Layer) Flush(p *Peer) (worked bool) {
	for f := p.backlog; f != nil; f = p.backlog {
		payload := f.nextPayload(p)
		if !p.endpoint.Send(&f.Header, payload, f.next != nil) {
			break
		}
		worked = true
		if f.Offset += len(payload); f.Offset >= f.End {
			l.dequeue(p, nil)
		}
	}
	return worked
}

func (f *Frame) nextPayload(to *Peer) []byte {
	if f.body != nil {
		return f.body.Payload(f, to.Transport.MaxPayload)
	}
	return f.payload
}

func (l *Layer) flushAll() (worked bool) {
	for _, p := range l.backlogged {
		worked = l.Flush(p) || worked
	}
	l.backlogged = slices.DeleteFunc(l.backlogged, func(p *Peer) bool {
		p.listed = p.backlog != nil
		return !p.listed
	})
	l.pollDue = len(l.backlogged) > 0
	return worked
}

func (l *Layer) dropBacklog(p *Peer) {
	for p.backlog != nil {
		l.dequeue(p, p.Failure)
	}
}

// Backlog returns how many frames, or runs of frames, wait.
func (l *Layer) Backlog() int { return l.queued }

// Bodies yields the Body of each waiting frame that has one.
func (l *Layer) Bodies() iter.Seq[Body] {
	return func(yield func(Body) bool) {
		for _, p := range l.backlogged {
			for f := p.backlog; f != nil; f = f.next {
				if f.body != nil && !yield(f.body) {
					return
				}
			}
		}
	}
}
