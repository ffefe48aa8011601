package match

import "github.com/mica-mpi/mica/framework/btl"

// These come from mpibench's pingpong and stream on two cores of an AMD EPYC.
const (
	// splitBytes is the least for which sender and receiver each copy a half.
	splitBytes = 16 << 10
	// turnBytes is the most for which, in a stream, they copy whole messages in turn,
	// which halves the system calls.
	turnBytes = 96 << 10
)

// offer announces a send whose bytes wait for the receiver to ask.
func (m *Matcher) offer(p *peer, o *op) {
	s := &o.item
	if bytes, ok := s.memory(); ok && p.transport.Memory != nil && len(bytes) > 0 {
		s.handle = p.transport.Memory.Expose(p.rank, bytes)
	}
	flags := s.flags()
	if m.offers > 0 && m.lastOffered != p {
		flags |= busyFlag
	}
	m.transferring[s.id] = o
	m.offers++
	m.lastOffered = p

	var header btl.Header
	s.encode(&header, offerFrame, flags, s.Signature)
	m.sendControl(p, header, &words{uint64(s.Data.Bytes), s.id, uint64(s.handle)})
}

// accept starts moving an offered message into the receive o.
func (m *Matcher) accept(p *peer, o *op, key *Envelope, a *arrival) {
	if p.failure != nil {
		m.finish(o, p.failure)
		return
	}
	r := &o.item
	r.receipt.Result, r.receipt.Err = judge(&r.Post, key, a)
	r.Peer, r.pending = a.peer, r.receipt.Bytes
	m.countReceived(p, key.Call, r.pending)

	start, end := 0, r.pending // what the sender has still to be asked for
	if memory, ok := r.memory(); ok && a.handle != 0 && p.memory != nil && end > 0 {
		start, end = m.split(p, o, a, memory[:end])
		if start < end && p.memory.Get(p.rank, memory[start:end], a.handle, start) == nil {
			r.pending -= end - start
			end = start
		}
	}
	m.grant(p, a, o, start, end, lastFlag)
	if r.pending == 0 {
		m.endTransfer(p, o, r.receipt.Err)
	} else {
		m.transferring[r.id] = o
	}
}

// split has the sender copy a share if it is free to, and returns the range that is
// left to us.
func (m *Matcher) split(p *peer, o *op, a *arrival, memory []byte) (start, end int) {
	size := len(memory)
	inTurn, worthAsking := size <= turnBytes && len(m.transferring) > 0, size >= splitBytes
	if inTurn {
		p.copiesNext = !p.copiesNext
		worthAsking = p.copiesNext
	}
	// If we are sending too, the peer is probably copying already.
	free := m.offers == 0 && a.sendID&busyOffer == 0 && !m.config.Crowded && p.rank != m.config.Rank
	if !free || !worthAsking {
		return 0, size
	}
	if o.item.handle = p.memory.Expose(p.rank, memory); o.item.handle == 0 {
		return 0, size
	}
	if inTurn {
		m.grant(p, a, o, 0, size, 0)
		return 0, 0
	}
	// Halves go by rank and not by role, so that a buffer that travels to and fro
	// finds each half in the cache of the core that copies it.
	half := size / 2 &^ 63
	if m.config.Rank < p.rank {
		m.grant(p, a, o, half, size, 0)
		return 0, half
	}
	m.grant(p, a, o, 0, half, 0)
	return half, size
}

// grant asks for a range of an offered message, for the receive o. Only a grant
// that is not the last may be served through o's handle.
func (m *Matcher) grant(p *peer, a *arrival, o *op, start, end int, flags uint64) {
	var id uint64
	var handle btl.Handle
	if o != nil {
		id = o.item.id
		if flags&lastFlag == 0 {
			handle = o.item.handle
		}
	}
	header := control(grantFrame, a.sendID&^busyOffer, id, uint64(start))
	header[3] |= flags
	m.sendControl(p, header, &words{uint64(end - start), uint64(handle)})
}

// transfer returns p's rendezvous with that id, or nil if the frame lies.
func (m *Matcher) transfer(p *peer, id uint64, send bool) *op {
	o := m.transferring[id]
	if o == nil || int(o.item.Peer) != p.rank || o.item.Kind.IsSend() != send {
		return nil
	}
	return o
}

func (m *Matcher) onGrant(p *peer, h *btl.Header, w words) (valid bool) {
	o := m.transfer(p, h[0], true)
	if o == nil || o.item.released || !within(h[2], w[0], o.item.Data.Bytes) {
		return false
	}
	s := &o.item
	receiveID, start, length, handle := h[1], int(h[2]), int(w[0]), btl.Handle(w[1])
	s.granted, s.released = true, h[3]&lastFlag != 0
	if length == 0 {
		m.settleSend(p, o)
		return true
	}
	if memory, ok := s.memory(); ok && handle != 0 && p.memory != nil &&
		p.memory.Put(p.rank, handle, start, memory[start:][:length]) == nil {
		m.settleSend(p, o)
		m.sendControl(p, control(placedFrame, receiveID, uint64(length), 0), nil)
		return true
	}
	s.pending++
	f := m.queueFrame(p)
	f.header, f.op, f.offset, f.end = control(dataFrame, receiveID, uint64(start), 0), o, start, start+length
	m.flush(p)
	return true
}

func (m *Matcher) settleSend(p *peer, o *op) {
	if o.item.released && o.item.pending == 0 {
		m.endTransfer(p, o, nil)
	}
}

// onData takes note of length bytes of a receive; payload is nil if the sender
// has written them itself.
func (m *Matcher) onData(p *peer, id, offset, length uint64, payload []byte) (valid bool) {
	o := m.transfer(p, id, false)
	if o == nil || !within(offset, length, o.item.receipt.Bytes) || int(length) > o.item.pending {
		return false
	}
	o.item.store(int(offset), payload)
	if o.item.pending -= int(length); o.item.pending == 0 {
		m.endTransfer(p, o, o.item.receipt.Err)
	}
	return true
}

func (m *Matcher) endTransfer(p *peer, o *op, err error) {
	delete(m.transferring, o.item.id)
	if o.item.Kind.IsSend() {
		m.offers--
	}
	if o.item.handle != 0 {
		p.transport.Memory.Withdraw(o.item.handle)
	}
	m.finish(o, err)
}
