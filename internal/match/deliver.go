package match

import (
	"errors"
	"fmt"
	"math"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
)

// Receiver returns what a transport delivers to.
func (m *Matcher) Receiver(t *Transport) btl.Receiver { return &receiver{m, t} }

type receiver struct {
	*Matcher
	transport *Transport
}

func (r *receiver) Deliver(rank int, h *btl.Header, payload []byte) {
	m := r.Matcher
	if uint(rank) >= uint(len(m.peers)) {
		return
	}
	p := m.peers[rank]
	var e *expectation
	if p != nil {
		e = p.expected.head()
	}
	if e == nil || !e.isMetBy(h, len(payload)) || m.posted.size > 0 && m.isPostedFor(h) {
		r.deliverUnforeseen(rank, h, payload)
		return
	}
	p.expected.pop()
	m.countReceived(p, h[1], len(payload))
	if memory, _ := e.buffer.Contiguous(); len(memory) > 0 {
		copy(memory[e.offset:], payload)
	} else {
		e.buffer.UnpackAt(payload, e.offset)
	}
	if e.then != nil {
		m.engine.Defer(e.then)
	} else {
		m.engine.Complete(&e.receipt.Event)
	}
	m.repay(p, e.bytes)
}

func (r *receiver) deliverUnforeseen(rank int, h *btl.Header, payload []byte) {
	m := r.Matcher
	if m.dead != nil || m.closing && m.peers[rank] == nil {
		return
	}
	p := m.peer(int32(rank))
	if typeOf(h) == eagerFrame {
		if key := envelopeOf(h); key.Source|key.Tag >= 0 {
			var a arrival
			a.bytes, a.peer, a.signature = len(payload), int32(rank), signatureOf(h)
			m.arrive(p, &key, &a, payload, h[3]&readyFlag != 0)
			return
		}
	}
	if p.failure == nil && !r.deliverControl(p, h, payload) {
		r.Fail(rank, fmt.Errorf("it sent a malformed frame of type %d", typeOf(h)))
	}
}

func (r *receiver) deliverControl(p *peer, h *btl.Header, payload []byte) (valid bool) {
	m := r.Matcher
	switch typeOf(h) {
	case offerFrame:
		w, ok := wordsOf(payload)
		key := envelopeOf(h)
		if !ok || key.Source|key.Tag < 0 || w[0] > math.MaxInt || w[1] == 0 || w[1] >= busyOffer {
			return false
		}
		a := arrival{bytes: int(w[0]), peer: int32(p.rank), signature: signatureOf(h), sendID: w[1], handle: btl.Handle(w[2])}
		if h[3]&busyFlag != 0 {
			a.sendID |= busyOffer
		}
		m.arrive(p, &key, &a, nil, h[3]&readyFlag != 0)
	case grantFrame:
		w, ok := wordsOf(payload)
		return ok && m.onGrant(p, h, w)
	case dataFrame:
		return m.onData(p, h[0], h[1], uint64(len(payload)), payload)
	case placedFrame:
		return m.onData(p, h[0], 0, h[1], nil)
	case cancelFrame:
		w, ok := wordsOf(payload)
		if ok {
			m.onCancel(p, envelopeOf(h), w[0])
		}
		return ok
	case cancelledFrame:
		return m.onCancelled(p, h[0])
	case creditFrame:
		if h[0] > uint64(m.window-p.credit) {
			return false
		}
		p.credit += int(h[0])
	case helloFrame:
		if p.transport == r.transport {
			p.memory = p.transport.Memory
		}
	case goodbyeFrame:
		p.departed, m.anyDeparted = true, true
	case abandonFrame:
		return m.onAbandon(p, h, payload)
	default:
		return false
	}
	return true
}

func (r *receiver) Place(rank int, h *btl.Header, length int) []byte {
	if typeOf(h) != dataFrame || uint(rank) >= uint(len(r.peers)) || r.peers[rank] == nil {
		return nil
	}
	o := r.transfer(r.peers[rank], h[0], false)
	if o == nil || !within(h[1], uint64(length), o.item.receipt.Bytes) {
		return nil
	}
	memory, _ := o.item.Data.Slice(int(h[1]), length).Contiguous()
	return memory
}

func (r *receiver) Fail(rank int, cause error) {
	m := r.Matcher
	if uint(rank) >= uint(len(m.peers)) || m.closing {
		return
	}
	if m.peers[rank] == nil {
		m.peers[rank] = &peer{rank: rank}
	}
	switch p := m.peers[rank]; {
	case p.failure != nil:
	case errors.Is(cause, errs.ErrArg): // a limit or a setting, and no death
		m.failPeer(p, fmt.Errorf("cannot reach rank %d (%s: %w)", rank, r.transport.Name, cause))
	default:
		m.failPeer(p, errs.New(errs.ErrProcFailed, "rank %d failed (%s: %w)", rank, r.transport.Name, cause))
	}
}
