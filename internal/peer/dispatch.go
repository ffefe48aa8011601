package peer

import (
	"fmt"

	"github.com/mica-mpi/mica/framework/btl"
)

// Type is the low byte of a header's last word. The rest of the frame is its handler's.
type Type uint8

const (
	helloFrame     Type = iota + 1 // first on every connection, so that both sides know of it
	componentFrame                 // see messages.go
	expelledFrame                  // see expel.go

	// FirstFreeType and those above it are for Handle.
	FirstFreeType
)

// TypeOf returns the type of a frame.
func TypeOf(h *btl.Header) Type { return Type(h[3]) }

// Header returns the header of a frame that needs no more than three words.
func Header(t Type, a, b, c uint64) btl.Header { return btl.Header{a, b, c, uint64(t)} }

// Handler takes the frames of one type.
type Handler struct {
	// Receive takes a frame, which is valid only during the call. False means that it is
	// malformed, which counts as the peer's death.
	Receive func(p *Peer, h *btl.Header, payload []byte) (valid bool)
	// Place, if not nil, is btl.Receiver's.
	Place func(p *Peer, h *btl.Header, length int) []byte
	// AfterFailure lets frames through from a peer to which nothing can be sent. A rank
	// may send and then die before this one has connected to it.
	AfterFailure bool
}

// Handle sets the handler of a type.
func (l *Layer) Handle(t Type, h Handler) {
	for len(l.handlers) <= int(t) {
		l.handlers = append(l.handlers, Handler{})
	}
	l.handlers[t] = h
}

var noHandler Handler

func (l *Layer) handler(h *btl.Header) *Handler {
	if t := int(TypeOf(h)); t < len(l.handlers) {
		return &l.handlers[t]
	}
	return &noHandler
}

// Receiver is the btl.Receiver of one transport.
type Receiver struct {
	layer     *Layer
	transport *Transport
}

// Receiver returns what a transport delivers to.
func (l *Layer) Receiver(t *Transport) Receiver { return Receiver{l, t} }

// Deliver passes a frame to the handler of its type.
func (r *Receiver) Deliver(rank int, h *btl.Header, payload []byte) {
	l := r.layer
	if uint(rank) >= uint(len(l.peers)) || l.stopped != nil || l.closing && l.peers[rank] == nil {
		return
	}
	p, handler := l.Connect(rank), l.handler(h)
	switch {
	case p.Failure != nil && (!handler.AfterFailure || l.ignoresFailed):
		if p.expelAtFirstFrame {
			l.answerExpelled(p)
		}
	case TypeOf(h) == helloFrame:
		p.SameTransport = p.Transport == r.transport
	case handler.Receive == nil || !handler.Receive(p, h, payload):
		r.Fail(rank, fmt.Errorf("it sent a malformed frame of type %d", TypeOf(h)))
	}
}

// Place asks the handler of a frame's type where its payload belongs.
func (r *Receiver) Place(rank int, h *btl.Header, length int) []byte {
	l := r.layer
	place := l.handler(h).Place
	if place == nil || uint(rank) >= uint(len(l.peers)) || l.peers[rank] == nil {
		return nil
	}
	return place(l.peers[rank], h, length)
}
