package match

import (
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/request"
)

// Cancel tries to take back an operation; its receipt tells whether it did. It
// enters the engine. With Free, it makes the matcher a request.Operation.
func (m *Matcher) Cancel(r *request.Receipt) error {
	if r.Event.Done() {
		return nil
	}
	m.engine.Do(func() {
		m.dissolveLines()
		if o, pending := r.Pending.(*op); pending {
			m.withdraw(o, request.ErrCancelled)
		}
	})
	return nil
}

// Free lets an operation run on to its end.
func (*Matcher) Free(*request.Receipt) error { return nil }

// withdraw ends an operation with cause unless it is matched, and reports whether
// it did or asked anything. An eager send is as good as delivered. An offer is
// the receiver's to give back, since only the receiver knows if it is matched.
func (m *Matcher) withdraw(o *op, cause error) bool {
	s := &o.item
	switch {
	case o.next != nil:
		m.unpost(o)
		m.finish(o, cause)
	case s.Kind.IsSend() && m.transferring[s.id] == o && !s.granted && !s.cancelling:
		s.cancelling, s.receipt.Err = true, cause
		var header btl.Header
		s.encode(&header, cancelFrame, 0, 0)
		m.sendControl(m.peers[s.Peer], header, &words{s.id})
	default:
		return false
	}
	return true
}

// onCancel gives back an offer that is still unmatched. Otherwise a grant answers.
func (m *Matcher) onCancel(p *peer, key Envelope, sendID uint64) {
	var found *Message
	m.unexpected.exact.first(&key).ring(func(msg *Message) bool {
		if int(msg.item.peer) == p.rank && sendID != 0 && msg.item.sendID&^busyOffer == sendID {
			found = msg
		}
		return found == nil
	})
	if found != nil {
		m.unexpected.remove(found)
		m.unexpected.recycle(found)
		m.sendControl(p, control(cancelledFrame, sendID, 0, 0), nil)
	}
}

func (m *Matcher) onCancelled(p *peer, sendID uint64) (valid bool) {
	o := m.transfer(p, sendID, true)
	if o == nil || !o.item.cancelling || o.item.granted {
		return false
	}
	m.endTransfer(p, o, o.item.receipt.Err)
	return true
}
