package peer

import (
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/progress"
)

// A component's message is a run of frames with no other between them. Each header
// holds the hash of the component's name, the message's own two words, and above the
// type, how many bytes follow in later frames.
const remainingShift = 8

// Bounds on what is kept for reuse.
const (
	keptMessages     = 1024
	keptMessageBytes = 4 << 10
	keptPartialBytes = 1 << 20
)

type messages struct {
	handlers map[uint64]func(rank int, header [2]uint64, data []byte) // by key
	partial  map[int32][]byte                                         // of the message that each peer is sending
	spare    []byte

	started bool
	held    []*outgoing // until started
	free    []*outgoing
}

// Messenger carries the messages of one component, as framework.Env describes.
type Messenger struct {
	layer  *Layer
	key    uint64
	closed atomic.Bool
}

// Messenger returns that of a component, by a name that is the same on every rank. It
// may be called outside the engine.
func (l *Layer) Messenger(name string) *Messenger {
	return &Messenger{layer: l, key: xxhash.Sum64String(name)}
}

// Handle sets the handler, or with nil removes it. It may be called from anywhere.
func (m *Messenger) Handle(handler func(rank int, header [2]uint64, data []byte)) {
	m.layer.engine.Go(func() { m.layer.messages.handlers[m.key] = handler })
}

// OnDeath is Layer.OnDeath, until Close at the latest.
func (m *Messenger) OnDeath(notify func(rank int, cause error)) (remove func()) {
	return m.layer.OnDeath(func(rank int, cause error) {
		if !m.closed.Load() {
			notify(rank, cause)
		}
	})
}

// Close ends the calls of the handler and the listeners, for a component that failed
// to open. It may be called from anywhere.
func (m *Messenger) Close() {
	m.closed.Store(true)
	m.Handle(nil)
}

// Send sends a message. Without done, data is copied if it must wait.
func (m *Messenger) Send(rank int, header [2]uint64, data []byte, done func(error)) {
	l := m.layer
	o := l.newOutgoing()
	o.rank, o.header, o.data, o.done = rank, Header(componentFrame, m.key, header[0], header[1]), data, done
	switch {
	case uint(rank) >= uint(len(l.peers)):
		o.Done(errs.New(errs.ErrRank, "a component sent a message to rank %d, which is outside [0, %d)", rank, len(l.peers)))
	case l.messages.started:
		l.sendMessage(o)
	default:
		l.messages.held = append(l.messages.held, o)
	}
	if done == nil && o.data != nil {
		o.copied = append(o.copied[:0], data...)
		o.data = o.copied
	}
}

// StartMessages sends what components have sent so far. Until then, their peers might
// have had no handler or address.
func (l *Layer) StartMessages() {
	held := l.messages.held
	l.messages.started, l.messages.held = true, nil
	for _, o := range held {
		l.sendMessage(o)
	}
}

func (l *Layer) sendMessage(o *outgoing) {
	p, bytes := l.Connect(o.rank), len(o.data)
	if p.Failure != nil {
		o.Done(p.Failure)
		return
	}
	p.Transport.MessagesSent++
	p.Transport.BytesSent += uint64(bytes)
	f := l.Queue(p, o)
	f.Header, f.End = o.header, bytes
	if !l.Batches(p, bytes) {
		l.Flush(p)
	}
}

// outgoing is a message on its way to the btl, and a Body.
type outgoing struct {
	layer        *Layer
	rank         int
	header       btl.Header
	data, copied []byte
	done         func(error)
	err          error
	finish       progress.Task
}

func (l *Layer) newOutgoing() *outgoing {
	if free := l.messages.free; len(free) > 0 {
		l.messages.free = free[:len(free)-1]
		return free[len(free)-1]
	}
	o := &outgoing{layer: l}
	o.finish.Run = o.runFinish
	return o
}

func (o *outgoing) Payload(f *Frame, limit int) []byte {
	end := min(f.Offset+limit, f.End)
	f.Header[3] = uint64(f.End-end)<<remainingShift | uint64(componentFrame)
	return o.data[f.Offset:end]
}

func (o *outgoing) Done(err error) {
	o.data, o.err = nil, err
	o.layer.engine.Defer(&o.finish)
}

func (o *outgoing) runFinish() {
	done, err := o.done, o.err
	o.done, o.err = nil, nil
	if all := &o.layer.messages; len(all.free) < keptMessages && cap(o.copied) <= keptMessageBytes {
		all.free = append(all.free, o)
	}
	if done != nil {
		done(err)
	}
}

func (l *Layer) onComponentFrame(p *Peer, h *btl.Header, data []byte) (valid bool) {
	all, remaining := &l.messages, h[3]>>remainingShift
	if earlier, continued := all.partial[p.Rank]; continued || remaining > 0 {
		if !continued {
			// A malformed length must not cause a huge allocation.
			earlier, all.spare = slices.Grow(all.spare, len(data)+int(min(remaining, 64<<20))), nil
		}
		if data = append(earlier, data...); remaining > 0 {
			all.partial[p.Rank] = data
			return true
		}
		if delete(all.partial, p.Rank); cap(data) <= keptPartialBytes {
			all.spare = data[:0]
		}
	}
	p.Transport.MessagesReceived++
	p.Transport.BytesReceived += uint64(len(data))
	if handler := all.handlers[h[0]]; handler != nil {
		handler(int(p.Rank), [2]uint64{h[1], h[2]}, data)
	}
	return true
}
