package match

import (
	"math"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
)

// These come from mpibench's pingpong and stream on two cores of an AMD EPYC.
const (
	// splitBytes is the smallest message of which sender and receiver each copy a half.
	splitBytes = 16 << 10
	// alternateBytes is the largest that, in a stream, they take turns to copy whole,
	// which halves the system calls.
	alternateBytes = 96 << 10
)

// carriedBytes is the longest synchronous message that travels in its offer, so that
// the grant ends it.
const carriedBytes = 32

// offer announces a send whose bytes wait for the receiver to ask.
func (m *Matcher) offer(p *remote, o *op) {
	s := &o.item
	// Data that may be pushed is not exposed: the send would end while the peer copies.
	s.lacksCredit = s.Kind != SynchronousSend && s.Data.Bytes <= p.eagerLimit
	var carried []byte
	if s.Kind == SynchronousSend && s.Data.Bytes <= carriedBytes {
		carried = m.packed(&s.Post, 0, s.Data.Bytes)
	} else if bytes, ok := s.memory(); ok && p.Transport.Memory != nil && len(bytes) > 0 && !s.lacksCredit && !m.config.NoDirectCopy {
		s.handle = p.Transport.Memory.Expose(int(p.Rank), bytes)
	}
	flags := s.flags()
	if s.Busy || m.offered > 0 && m.lastOffered != p {
		flags |= busyFlag
	}
	p.ensureOffers().sent.add(s.id, o)
	m.offered++
	m.lastOffered = p

	var header btl.Header
	s.encode(&header, offerFrame, flags, s.Signature)
	w := words{uint64(s.Data.Bytes), s.id, uint64(s.handle)}
	m.sendOfferOrGrant(p, s.Data.Bytes, header, append(w.encode(m.words[:]), carried...))
}

// sendOfferOrGrant sends an offer or a grant. Those for small messages may come in long runs.
func (m *Matcher) sendOfferOrGrant(p *remote, bytes int, header btl.Header, payload []byte) {
	if bytes <= p.eagerLimit {
		m.peers.SendBatched(p.Peer, header, payload)
	} else {
		m.peers.Send(p.Peer, header, payload)
	}
}

func (m *Matcher) onOffer(p *remote, h *btl.Header, payload []byte) (valid bool) {
	carried := payload[min(wordsBytes, len(payload)):]
	w, ok := wordsOf(payload[:len(payload)-len(carried)])
	key := envelopeOf(h)
	if !ok || key.Source|key.Tag < 0 || w[0] > math.MaxInt || w[1] == 0 || w[1]&offerBits != 0 ||
		len(carried) > carriedBytes || len(carried) > 0 && uint64(len(carried)) != w[0] ||
		p.offers != nil && !p.offers.received.accepts(w[1]) {
		return false
	}
	a := arrival{bytes: int(w[0]), peer: p.Rank, signature: signatureOf(h), sendID: w[1], handle: btl.Handle(w[2])}
	if h[3]&busyFlag != 0 {
		a.sendID |= busyOfferBit
	}
	if len(carried) > 0 {
		a.sendID |= carriedOfferBit
	}
	m.matchArrival(p, &key, &a, carried, h[3]&readyFlag != 0)
	return true
}

// memory returns direct access to the peer, or nil.
func (p *remote) memory() btl.Memory {
	if !p.SameTransport {
		return nil
	}
	return p.Transport.Memory
}

// accept starts moving an offered message into the receive o. carried is the message,
// if it came in the offer.
func (m *Matcher) accept(p *remote, o *op, key *Envelope, a *arrival, carried []byte) {
	if p.Failure != nil {
		p.removeReceivedOffer(a.offerID())
		m.finish(o, p.Failure)
		return
	}
	r := &o.item
	r.record.Result, r.record.Err = m.resultOf(&r.Post, key, a)
	r.Peer, r.pending, r.sendID = a.peer, r.record.Bytes, a.offerID()
	m.countReceived(p, key.Call, r.pending)

	if len(carried) > 0 {
		r.store(0, carried[:r.pending])
		r.pending = 0
	}
	start, end := 0, r.pending // what the sender has still to be asked for
	if memory, ok := r.memory(); ok && a.handle != 0 && p.memory() != nil && end > 0 {
		start, end = m.shareCopy(p, o, a, memory[:end])
		if start < end && p.memory().Get(int(p.Rank), memory[start:end], a.handle, start) == nil {
			r.pending -= end - start
			end = start
		}
	}
	m.refillReserve(p, a)
	m.grant(p, a, o, start, end, lastFlag)
	if r.pending == 0 {
		m.endTransfer(p, o, r.record.Err)
		return
	}
	m.receiving[r.id] = o
	if a.handle == 0 {
		p.setReceivedOffer(r.sendID, receivedOffer{receive: o})
	} else {
		p.removeReceivedOffer(r.sendID)
	}
}

// shareCopy has the sender copy a share if it is free to, and returns the range that is
// left to this rank.
func (m *Matcher) shareCopy(p *remote, o *op, a *arrival, memory []byte) (start, end int) {
	size := len(memory)
	alternate, delegate := size <= alternateBytes && len(m.receiving)+m.offered > 0, size >= splitBytes
	if alternate {
		p.senderCopiesNext = !p.senderCopiesNext
		delegate = p.senderCopiesNext
	}
	// If this rank is sending too, the peer is probably copying already.
	free := m.offered == 0 && a.sendID&busyOfferBit == 0 && !m.config.Crowded && int(p.Rank) != m.config.Rank
	if !free || !delegate {
		return 0, size
	}
	if o.item.handle = p.memory().Expose(int(p.Rank), memory); o.item.handle == 0 {
		return 0, size
	}
	if alternate {
		m.grant(p, a, o, 0, size, 0)
		return 0, 0
	}
	// Halves go by rank and not by role, so that when a buffer is sent back and forth,
	// each half stays in the cache of the core that copies it.
	half := size / 2 &^ 63
	if m.config.Rank < int(p.Rank) {
		m.grant(p, a, o, half, size, 0)
		return 0, half
	}
	m.grant(p, a, o, 0, half, 0)
	return half, size
}

// grant asks for a range of an offered message, for the receive o. Only a grant
// that is not the last may be served through o's handle.
func (m *Matcher) grant(p *remote, a *arrival, o *op, start, end int, flags uint64) {
	var id uint64
	var handle btl.Handle
	if o != nil {
		id = o.item.id
		if flags&lastFlag == 0 {
			handle = o.item.handle
		}
	}
	header := peer.Header(grantFrame, a.offerID(), id, uint64(start))
	header[3] |= flags
	w := words{uint64(end - start), uint64(handle)}
	m.sendOfferOrGrant(p, a.bytes, header, w.encode(m.words[:]))
}

// activeReceive returns the receive with that id if it is p's, or nil.
func (m *Matcher) activeReceive(p *peer.Peer, id uint64) *op {
	if o := m.receiving[id]; o != nil && o.item.Peer == p.Rank {
		return o
	}
	return nil
}

func (m *Matcher) onGrant(p *remote, h *btl.Header, payload []byte) (valid bool) {
	w, ok := wordsOf(payload)
	o := p.sentOffer(h[0])
	if o == nil { // it may have been pushed
		return ok && p.offers != nil && h[0] <= p.offers.lastPushed
	}
	if !ok || o.item.released || !within(h[2], w[0], o.item.Data.Bytes) {
		return false
	}
	lackedCredit := o.item.lacksCredit
	o.item.granted, o.item.released = true, h[3]&lastFlag != 0
	m.sendRange(p, o, h[1], int(h[2]), int(w[0]), btl.Handle(w[1]))
	if lackedCredit && p.Failure == nil {
		m.pushNeighbors(p, h[0])
	}
	return true
}

// sendRange moves a granted range: by direct copy if there is a handle, or else in frames.
func (m *Matcher) sendRange(p *remote, o *op, receiveID uint64, start, length int, handle btl.Handle) {
	if length == 0 {
		m.finishIfSent(p, o)
		return
	}
	if memory, ok := o.item.memory(); ok && handle != 0 && p.memory() != nil &&
		p.memory().Put(int(p.Rank), handle, start, memory[start:][:length]) == nil {
		m.finishIfSent(p, o)
		m.send(p, peer.Header(placedFrame, receiveID, uint64(length), 0), nil)
		return
	}
	o.item.pending++
	f := m.peers.Queue(p.Peer, (*grantedRange)(o))
	f.Header, f.Offset, f.End = peer.Header(dataFrame, receiveID, 0, 0), start, start+length
	if !m.peers.Batches(p.Peer, length) {
		m.peers.Flush(p.Peer)
	}
}

func (m *Matcher) finishIfSent(p *remote, o *op) {
	if o.item.released && o.item.pending == 0 {
		m.endTransfer(p, o, nil)
	}
}

func (m *Matcher) onData(p *remote, h *btl.Header, payload []byte) (valid bool) {
	return m.storeRange(p, h[0], h[1], uint64(len(payload)), payload)
}

func (m *Matcher) onPlaced(p *remote, h *btl.Header, _ []byte) (valid bool) {
	return m.storeRange(p, h[0], 0, h[1], nil)
}

// place returns where a data frame belongs.
func (m *Matcher) place(p *peer.Peer, h *btl.Header, length int) []byte {
	o := m.activeReceive(p, h[0])
	if o == nil || !within(h[1], uint64(length), o.item.record.Bytes) {
		return nil
	}
	memory, _ := o.item.Data.Slice(int(h[1]), length).Contiguous()
	return memory
}

// storeRange takes length bytes of a receive; payload is nil if the sender
// has written them itself.
func (m *Matcher) storeRange(p *remote, id, offset, length uint64, payload []byte) (valid bool) {
	o := m.activeReceive(p.Peer, id)
	if o == nil || !within(offset, length, o.item.record.Bytes) || int(length) > o.item.pending {
		return false
	}
	o.item.store(int(offset), payload)
	if o.item.pending -= int(length); o.item.pending == 0 {
		m.endTransfer(p, o, o.item.record.Err)
	}
	return true
}

func (m *Matcher) endTransfer(p *remote, o *op, err error) {
	if o.item.Kind.IsSend() {
		m.forgetOffer(p, o)
	} else {
		delete(m.receiving, o.item.id)
		p.removeReceivedOffer(o.item.sendID)
	}
	if o.item.handle != 0 {
		p.Transport.Memory.Withdraw(o.item.handle)
	}
	m.finish(o, err)
}
