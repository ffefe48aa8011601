package match

import (
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/request"
)

// Cancel tries to take back an operation; its record tells whether it did. It
// enters the engine. With Free, it makes the matcher a request.Operation.
func (m *Matcher) Cancel(r *request.Record) error {
	switch {
	case r.Event.Done():
	case m.engine.TryEnter():
		m.CancelInside(r)
		m.engine.Leave()
	default:
		m.engine.Do(func() { m.CancelInside(r) })
	}
	return nil
}

// CancelInside is Cancel for a caller inside the engine.
func (m *Matcher) CancelInside(r *request.Record) {
	m.moveAllToPosted()
	if o, pending := r.Pending.(*op); pending {
		m.cancelOp(o, request.ErrCancelled)
	}
}

// Free lets an operation run on to its end.
func (*Matcher) Free(*request.Record) error { return nil }

// cancelOp ends an operation with cause unless it is matched, and reports whether
// it did so or has asked to. An eager send cannot be cancelled. For an offer it asks
// the receiver, since only the receiver knows if it is matched.
func (m *Matcher) cancelOp(o *op, cause error) bool {
	s := &o.item
	switch {
	case o.isQueued():
		m.unpost(o)
		m.finish(o, cause)
	case s.Kind.IsSend() && m.remotes[s.Peer].sentOffer(s.id) == o && !s.granted && !s.cancelling:
		s.cancelling, s.record.Err = true, cause
		m.peers.SendBatched(m.remotes[s.Peer].Peer, peer.Header(cancelFrame, s.id, 0, 0), nil)
	default:
		return false
	}
	return true
}

// onCancel drops an offer that is still unmatched. Otherwise a grant answers.
func (m *Matcher) onCancel(p *remote, h *btl.Header, _ []byte) (valid bool) {
	// A matched probe takes a message out of the table, but not out of the offers.
	if msg := p.receivedOffer(h[0]).message; msg != nil && msg.isQueued() {
		p.removeReceivedOffer(h[0])
		m.unexpected.remove(msg)
		m.unexpected.recycle(msg)
		m.peers.SendBatched(p.Peer, peer.Header(cancelledFrame, h[0], 0, 0), nil)
	}
	return true
}

func (m *Matcher) onCancelled(p *remote, h *btl.Header, _ []byte) (valid bool) {
	if h[1] == refusedAsRevoked && m.config.Survivor != nil {
		m.onRefused(p, h[0])
		return true
	}
	o := p.sentOffer(h[0])
	if o == nil || !o.item.cancelling || o.item.granted {
		return false
	}
	m.endTransfer(p, o, o.item.record.Err)
	return true
}
