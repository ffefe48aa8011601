package match

import (
	"math/bits"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
)

// Credit bounds the memory that a rank's unexpected eager messages take. A small
// message for which the sender has none is offered like a large one, so that it can be
// matched. As credit comes back, the sender pushes the data of those offers after
// them, oldest first; a receiver that takes them in order then never has to ask.
//
// A receiver that skips ahead does ask, and would wait a round trip for each message. So
// the sender answers by pushing that message's neighbors too, from a small reserve
// beyond the credit.

// OverLimitNote says, in errors and reports, why a small send waits for its receive.
const OverLimitNote = "the receiver already holds all that mpi_unexpected_limit allows"

// minWindow is the credit of each peer, however many share Config.UnexpectedLimit,
// unless that itself is less.
const minWindow = 256 << 10

func windowOf(limit, ranks int) int { return max(limit/max(ranks-1, 1), min(limit, minWindow)) }

// reserve is how far a sender's credit may fall below zero.
func (m *Matcher) reserve() int { return m.window / 32 }

const sizeClasses = 64

// sizeClass returns the log of the capacity that holds an unexpected payload.
func sizeClass(bytes int) int { return bits.Len(uint(max(bytes, 16) - 1)) }

// cost is the memory that an unexpected eager message takes, envelope included.
func cost(bytes int) int { return 144 + 1<<sizeClass(bytes) }

func (p *remote) hasRoomFor(bytes int) bool { return bytes <= p.eagerLimit && cost(bytes) <= p.credit }

// returnCredit returns the credit of an eager message that this rank no longer holds.
func (m *Matcher) returnCredit(p *remote, bytes int) {
	if p.creditToReturn += cost(bytes); p.creditToReturn >= m.window/4 {
		m.sendCredit(p)
	}
}

// refillReserve comes before the grant of an offer, so that the sender can push its
// neighbors.
func (m *Matcher) refillReserve(p *remote, a *arrival) {
	if a.bytes <= p.eagerLimit && a.handle == 0 && p.creditToReturn > m.reserve()/2 {
		m.sendCredit(p)
	}
}

func (m *Matcher) sendCredit(p *remote) {
	m.send(p, peer.Header(creditFrame, uint64(p.creditToReturn), 0, 0), nil)
	p.creditToReturn = 0
}

func (m *Matcher) onCredit(p *remote, h *btl.Header, _ []byte) (valid bool) {
	if h[0] > uint64(m.window-p.credit) {
		return false
	}
	if p.credit += int(h[0]); p.offers != nil {
		m.pushOldest(p)
	}
	return true
}

// pushOldest spends p's credit on the offers that were made for lack of it.
func (m *Matcher) pushOldest(p *remote) {
	for o := range p.offers.sent.from(p.offers.nextPush) {
		if !m.push(p, o, 0) {
			break
		}
		p.offers.nextPush = o.item.id + 1
	}
	m.peers.Flush(p.Peer)
}

// pushNeighbors pushes the offers next to one that has just been granted, on the side
// that the receiver is moving towards.
func (m *Matcher) pushNeighbors(p *remote, granted uint64) {
	const maxNeighbors = 256
	backwards := granted < p.offers.lastGranted
	p.offers.lastGranted = granted
	for o := range p.offers.sent.near(granted, maxNeighbors, backwards) {
		if !m.push(p, o, m.reserve()) {
			break
		}
	}
}

// push queues the data of an offer, if it was made for lack of credit and still waits.
// It reports false if the credit and that much reserve do not cover it.
func (m *Matcher) push(p *remote, o *op, reserve int) bool {
	s := &o.item
	if !s.lacksCredit || s.granted || s.cancelling {
		return true
	}
	if cost(s.Data.Bytes) > p.credit+reserve {
		return false
	}
	p.credit -= cost(s.Data.Bytes)
	p.offers.lastPushed = max(p.offers.lastPushed, s.id)
	m.forgetOffer(p, o)
	m.peers.Queue(p.Peer, (*wholeMessage)(o)).Header = peer.Header(pushFrame, s.id, 0, 0)
	return true
}

// onPush takes the data of an offer. If that has been granted meanwhile, the sender
// ignores the grant.
func (m *Matcher) onPush(p *remote, h *btl.Header, payload []byte) (valid bool) {
	switch offer := p.receivedOffer(h[0]); {
	case offer.message != nil:
		if len(payload) != offer.message.item.bytes {
			return false
		}
		p.offers.received.remove(h[0])
		m.unexpected.fill(offer.message, payload)
		return true
	case offer.receive != nil:
		r := &offer.receive.item
		if len(payload) < r.record.Bytes {
			return false
		}
		r.store(0, payload[:r.record.Bytes])
		m.endTransfer(p, offer.receive, r.record.Err)
	}
	m.returnCredit(p, len(payload))
	return true
}
