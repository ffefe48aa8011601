package match

import (
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
)

// handleFrames registers the matcher's frame types with the peer layer.
func (m *Matcher) handleFrames() {
	for t, receive := range map[peer.Type]func(*remote, *btl.Header, []byte) bool{
		eagerFrame: m.onEager, offerFrame: m.onOffer, grantFrame: m.onGrant, dataFrame: m.onData, placedFrame: m.onPlaced,
		pushFrame: m.onPush, creditFrame: m.onCredit, cancelFrame: m.onCancel, cancelledFrame: m.onCancelled,
		finalizingFrame: m.onFinalizing, abandonFrame: m.onAbandon, waitingFrame: m.onWaiting,
	} {
		handler := peer.Handler{
			Receive:      func(p *peer.Peer, h *btl.Header, payload []byte) bool { return receive(m.remotes[p.Rank], h, payload) },
			AfterFailure: t == eagerFrame,
		}
		if t == dataFrame {
			handler.Place = m.place
		}
		m.peers.Handle(t, handler)
	}
}

// Receiver returns what a transport delivers to: the peer layer's receiver, behind a
// fast path for the eager frames of connected peers.
func (m *Matcher) Receiver(t *peer.Transport) btl.Receiver {
	if m.config.Survivor != nil {
		return &survivingReceiver{receiver{m, m.peers.Receiver(t)}}
	}
	return &receiver{m, m.peers.Receiver(t)}
}

type receiver struct {
	matcher *Matcher
	peer.Receiver
}

func (r *receiver) Deliver(rank int, h *btl.Header, payload []byte) {
	m := r.matcher
	if uint(rank) >= uint(len(m.remotes)) || m.remotes[rank] == nil {
		r.Receiver.Deliver(rank, h, payload)
		return
	}
	p := m.remotes[rank]
	e := p.fast.head()
	if e == nil || !e.matches(h, len(payload)) || m.posted.size > 0 && m.hasPostedMatch(h) {
		if peer.TypeOf(h) != eagerFrame || m.stopped != nil || !m.onEager(p, h, payload) {
			r.Receiver.Deliver(rank, h, payload)
		}
		return
	}
	p.fast.pop()
	m.countReceived(p, h[1], len(payload))
	if memory, _ := e.buffer.Contiguous(); len(memory) > 0 {
		copy(memory[e.offset:], payload)
	} else {
		e.buffer.UnpackAt(payload, e.offset)
	}
	if e.then != nil {
		m.engine.Defer(e.then)
	} else {
		m.engine.Complete(&e.record.Event)
	}
	if p.creditToReturn += cost(e.bytes); p.creditToReturn >= m.window/4 { // returnCredit, spared its call
		m.sendCredit(p)
	}
}

func (m *Matcher) onEager(p *remote, h *btl.Header, payload []byte) (valid bool) {
	key := envelopeOf(h)
	if key.Source|key.Tag < 0 {
		return false
	}
	var a arrival
	a.bytes, a.peer, a.signature = len(payload), p.Rank, signatureOf(h)
	m.matchArrival(p, &key, &a, payload, h[3]&readyFlag != 0)
	return true
}
